const data = document.getElementById("cells").textContent;
const { rows, columns, withFills, cells } = JSON.parse(data);
const packed = cells.split(";");
const tip = document.getElementById("tip");

function describe(cell) {
  if (!cell) return "blank: the measurements say too little about it";
  const [value, low, high] = cell.split(" ");
  if (low === undefined) return `measured: ${value}`;
  return low === "nan" ? `filled: ${value}` : `filled: ${value} (90% interval ${low} to ${high})`;
}

function lineAt(fraction, lines) {
  return lines[Math.min(lines.length - 1, Math.max(0, Math.floor(fraction * lines.length)))];
}

for (const map of document.querySelectorAll(".map")) {
  const shown = map.closest("#uncertainty") ? withFills : [[...rows.keys()], [...columns.keys()]];
  map.addEventListener("pointermove", ({ clientX, clientY }) => {
    const box = map.getBoundingClientRect();
    const row = lineAt((clientY - box.top) / box.height, shown[0]);
    const column = lineAt((clientX - box.left) / box.width, shown[1]);
    tip.children[0].textContent = `${rows[row]} · ${columns[column]}`;
    tip.children[1].textContent = describe(packed[row * columns.length + column]);
    tip.hidden = false;
    const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
    tip.style.left = `${Math.max(0, Math.min(clientX + 14, room))}px`;
    tip.style.top = `${Math.max(0, clientY - tip.offsetHeight - 10)}px`;
  });
  map.addEventListener("pointerleave", () => (tip.hidden = true));
}
