"""Anderson acceleration of a fixed-point iteration."""

import numpy as np

from rankfill.kernels.arrays import Floats

_MEMORY = 10
_DAMPING = 1e-7


class Anderson:
    """Mixes the last few images of a map so that their residuals nearly cancel."""

    def __init__(self, size: int) -> None:
        # Differences need few digits, and single precision halves the time and the memory.
        self._residuals, self._images = np.empty((2, _MEMORY, size), np.float32)
        self._gram = np.empty((_MEMORY, _MEMORY))
        self.forget()

    def forget(self) -> None:
        """Start afresh, as when the map has changed."""
        self._last: tuple[Floats, Floats, float] | None = None
        self._count = 0

    def next(self, point: Floats, image: Floats) -> Floats:
        """The point to try after the map took `point` to `image`."""
        residual = (image - point).ravel()
        length = float(np.linalg.norm(residual))
        last, self._last = self._last, (residual, image, length)
        if last is None:
            return image
        if self._count and length > 2 * last[2]:  # The mix did harm: take the plain step.
            self.forget()
            return last[1]

        slot, self._count = self._count % _MEMORY, self._count + 1
        used = min(self._count, _MEMORY)
        self._residuals[slot], self._images[slot] = residual - last[0], (image - last[1]).ravel()
        changes = self._residuals[:used]
        self._gram[slot, :used] = self._gram[:used, slot] = changes @ changes[slot]
        gram = self._gram[:used, :used]
        gram = gram + np.diag(_DAMPING * (np.diag(gram) + length**2) + 1e-60)
        mix = np.linalg.lstsq(gram, changes @ residual.astype(np.float32), rcond=1e-12)[0]
        return image - (mix.astype(np.float32) @ self._images[:used]).reshape(image.shape)
