"""The processor's hint for a loop that jumps about in memory."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for a contiguous array's entry ahead of its use. An index out of range is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        call = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(call, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data

    return numba.void(array, numba.intp), generate
