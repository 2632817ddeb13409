"""The processor's vector registers as a Numba type.

Numba's own loops never keep a row of a small matrix in a register. These intrinsics emit LLVM
vector types, which LLVM maps to the processor at hand. None of them checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike

from rankfill.kernels.arrays import Floats

_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = (get_host_cpu_features() if _FEATURES is None else _FEATURES).split(",")
VECTOR_BYTES = 64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16

# Entries between the prefetch of a factor's row and its use.
LOOKAHEAD = 40

CONTRACT = ("contract",)
INDEX = ir.IntType(64)
LANE = ir.IntType(32)


def padded(width: int, dtype: DTypeLike) -> int:
    """The width rounded up to whole vectors."""
    lanes = VECTOR_BYTES // np.dtype(dtype).itemsize
    return -(-width // lanes) * lanes


def aligned_zeros(size: int, dtype: DTypeLike) -> Floats:
    """A flat array that starts on a cache line."""
    memory = np.zeros(size + 16, dtype)
    skip = -memory.__array_interface__["data"][0] % 64 // memory.itemsize
    return memory[skip : skip + size]


def padded_table(factor: Floats, stride: int, dtype: DTypeLike) -> Floats:
    """The factor's rows, `stride` apart and aligned, and a spare row for reads past the end."""
    table = aligned_zeros((len(factor) + 1) * stride, dtype).reshape(len(factor) + 1, stride)
    table[:-1, : factor.shape[1]] = factor
    return table


class Vector(types.Type):
    """One register of floats."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(f"Vector({dtype})")

    @property
    def llvm(self) -> ir.VectorType:
        """The type in LLVM."""
        element = ir.FloatType() if self.dtype.bitwidth == 32 else ir.DoubleType()
        return ir.VectorType(element, self.lanes)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


class Emitter:
    """Writes vector instructions for an intrinsic. `args` holds arrays as their addresses."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self.builder = builder
        first = signature.args[0]
        self.vector = first if isinstance(first, Vector) else Vector(first.dtype)
        self.lanes = self.vector.lanes
        self.zero = ir.Constant(self.vector.llvm, None)
        self.args = []
        for kind, value in zip(signature.args, args, strict=True):
            if isinstance(kind, types.Array):
                value = context.make_array(kind)(context, builder, value).data
            elif isinstance(kind, types.Integer):
                value = context.cast(builder, value, kind, types.int64)
            elif isinstance(kind, types.Float):
                value = context.cast(builder, value, kind, self.vector.dtype)
            self.args.append(value)

    def at(self, address: Any, offset: Any, stride: Any = None) -> Any:
        """The address `offset` elements on, or `offset` times `stride`."""
        offset = INDEX(offset) if isinstance(offset, int) else offset
        offset = offset if stride is None else self.builder.mul(offset, stride)
        return self.builder.gep(address, [offset])

    def load(self, address: Any) -> Any:
        """The vector at an address."""
        pointer = self.builder.bitcast(address, self.vector.llvm.as_pointer())
        return self.builder.load(pointer, align=4, typ=self.vector.llvm)

    def store(self, address: Any, vector: Any) -> None:
        """Put a vector at an address."""
        self.builder.store(vector, self.builder.bitcast(address, vector.type.as_pointer()), align=4)

    def prefetch(self, address: Any) -> None:
        """Start fetching an address's cache line. Any address will do."""
        pointer = ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, LANE, LANE, LANE])
        function = cgutils.get_or_insert_function(self.builder.module, kind, "llvm.prefetch.p0")
        self.builder.call(function, [self.builder.bitcast(address, pointer), *map(LANE, (0, 3, 1))])

    def splat(self, number: Any) -> Any:
        """A number in every lane."""
        single = self.builder.insert_element(self.zero, number, LANE(0))
        return self.shuffle(single, single, [0] * self.lanes)

    def shuffle(self, first: Any, second: Any, picks: list[int]) -> Any:
        """The picked lanes of two vectors laid end to end."""
        mask = ir.Constant(ir.VectorType(LANE, len(picks)), picks)
        return self.builder.shuffle_vector(first, second, mask)

    def part(self, vector: Any, lanes: int) -> Any:
        """The first lanes of a vector."""
        return vector if lanes == self.lanes else self.shuffle(vector, vector, list(range(lanes)))

    def least(self, first: Any, second: Any) -> Any:
        """The smaller of two integers."""
        return self.builder.select(self.builder.icmp_signed("<", first, second), first, second)

    def lane_address(self, address: Any, stride: Any, count: Any, lane: int) -> Any:
        """Where a lane's number lies. Lanes past `count` share the last one's address."""
        return self.at(address, self.least(INDEX(lane), self.builder.sub(count, INDEX(1))), stride)


def instruction(gives: str) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic of `emit(emitter, *args)`, which gives a vector, number, index or none.

    Its first argument, an array or a vector, sets the precision.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            emitter = Emitter(context, builder, signature, args)
            result = emit(emitter, *emitter.args)
            return context.get_dummy_value() if result is None else result

        def unpack(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            loose = signature.return_type(*signature.args[0])
            return generate(context, builder, loose, cgutils.unpack_tuple(builder, args[0]))

        def typed(_: Any, *kinds: Any) -> Any:
            dtype = kinds[0].dtype
            returns = {"vector": Vector(dtype), "number": dtype, "index": types.int64}
            return returns.get(gives, types.none)(types.StarArgTuple.from_types(kinds)), unpack

        typed.__name__, typed.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typed)

    return decorate


@instruction("index")
def lanes_of(emit: Emitter, array: Any) -> Any:
    """How many of the array's elements fill a vector."""
    return INDEX(emit.lanes)


@instruction("vector")
def load(emit: Emitter, array: Any, offset: Any) -> Any:
    """The vector that starts at `array[offset]`."""
    return emit.load(emit.at(array, offset))


@instruction("none")
def store(emit: Emitter, array: Any, offset: Any, vector: Any) -> None:
    """Write a vector from `array[offset]` on."""
    emit.store(emit.at(array, offset), vector)


@instruction("none")
def prefetch(emit: Emitter, array: Any, offset: Any) -> None:
    """Start fetching `array[offset]`, which may lie past the end."""
    emit.prefetch(emit.at(array, offset))


@instruction("vector")
def splat(emit: Emitter, like: Any, number: Any) -> Any:
    """A number in every lane, in the precision of `like`."""
    return emit.splat(number)


@instruction("vector")
def gather(emit: Emitter, array: Any, offset: Any, stride: Any, count: Any) -> Any:
    """`count` numbers that lie `stride` apart, one a lane."""
    vector = emit.zero
    for lane in range(emit.lanes):
        number = emit.builder.load(emit.lane_address(emit.at(array, offset), stride, count, lane))
        vector = emit.builder.insert_element(vector, number, LANE(lane))
    return vector


@instruction("none")
def scatter(emit: Emitter, array: Any, offset: Any, stride: Any, count: Any, vector: Any) -> None:
    """Write the first `count` lanes, `stride` apart."""
    for lane in reversed(range(emit.lanes)):
        address = emit.lane_address(emit.at(array, offset), stride, count, lane)
        emit.builder.store(emit.builder.extract_element(vector, LANE(lane)), address)


@instruction("none")
def transpose(emit: Emitter, source: Any, offset: Any, stride: Any, target: Any, to: Any) -> None:
    """Transpose a square of vectors that lie `stride` apart into vectors that lie in a row."""
    size, half = emit.lanes, emit.lanes // 2
    block = [emit.load(emit.at(emit.at(source, offset), lane, stride)) for lane in range(size)]
    for _ in range(size.bit_length() - 1):
        block = [
            emit.shuffle(one, other, [skip + k // 2 + k % 2 * size for k in range(size)])
            for one, other in zip(block[:half], block[half:], strict=True)
            for skip in (0, half)
        ]
    for lane, vector in enumerate(block):
        emit.store(emit.at(emit.at(target, to), lane * size), vector)


@instruction("number")
def total(emit: Emitter, vector: Any) -> Any:
    """The sum of the lanes."""
    size = emit.lanes
    while size := size // 2:
        low, high = (
            emit.shuffle(vector, vector, list(range(skip, skip + size))) for skip in (0, size)
        )
        vector = emit.builder.fadd(low, high)
    return emit.builder.extract_element(vector, LANE(0))


@instruction("vector")
def inverse_root(emit: Emitter, vector: Any, floor: Any) -> Any:
    """1 / sqrt(vector), and 0 in the lanes that are not above `floor`."""
    kind, builder = emit.vector.llvm, emit.builder
    name = f"llvm.sqrt.v{emit.lanes}f{emit.vector.dtype.bitwidth}"
    root = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind]), name)
    inverse = builder.fdiv(emit.splat(kind.element(1.0)), builder.call(root, [vector]))
    return builder.select(builder.fcmp_unordered(">", vector, floor), inverse, emit.zero)


def _define_arithmetic(symbol: Any, name: str) -> None:
    @type_callable(symbol)
    def _(context: Any) -> Any:
        return lambda one, other: one if isinstance(one, Vector) and one == other else None

    @lower_builtin(symbol, Vector, Vector)
    def _(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, name)(*args, flags=CONTRACT)


for _name in ("add", "sub", "mul"):
    _define_arithmetic(getattr(operator, _name), f"f{_name}")
    _define_arithmetic(getattr(operator, f"i{_name}"), f"f{_name}")
