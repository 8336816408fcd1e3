"""Every Numba flag, and the disk cache of compiled code."""

import hashlib
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from llvmlite import binding, ir
from numba.core import cgutils, config, event
from numba.extending import intrinsic

SETTINGS: Any = config  # Numba adds its settings to this module at run time
COMPILED = not SETTINGS.DISABLE_JIT

# Kernels never allocate, so they need none of Numba's costly reference counting.
_FLAGS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}


def _cache_folder() -> Path | None:
    """A folder named after all kernel sources, since Numba itself watches one file per kernel."""
    digest = hashlib.sha256(f"{numba.__version__} {SETTINGS.BOUNDSCHECK}".encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    base = SETTINGS.CACHE_DIR or platformdirs.user_cache_dir("graftwork")
    folder = Path(base, "kernels", digest.hexdigest()[:16])
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else None


CACHE_FOLDER = _cache_folder()
_KERNELS: set[Callable[..., Any]] = set()


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    _KERNELS.add(function)
    users_folder, SETTINGS.CACHE_DIR = SETTINGS.CACHE_DIR, str(CACHE_FOLDER)
    try:
        return numba.njit(cache=CACHE_FOLDER is not None, **_FLAGS)(function)
    finally:
        SETTINGS.CACHE_DIR = users_folder


def helper(function: Callable[..., Any], name: str | None = None, **flags: Any) -> Any:
    """Compile a function that only compiled code calls.

    Lambdas and closures need a `name`, or their symbols clash between cached kernels.
    """
    if name:
        function.__qualname__ = function.__name__ = name
    options: dict[str, Any] = {"fastmath": False, "no_cpython_wrapper": True, **_FLAGS, **flags}
    return numba.njit(**options)(function)


def inline(function: Callable[..., Any], name: str | None = None) -> Any:
    """A helper that is merged into its callers, so that their loops vectorise."""
    return helper(function, name, forceinline=True)


def summing(function: Callable[..., Any]) -> Any:
    """A helper whose sums may be reordered into vector lanes. NaN and infinity keep their rules."""
    return helper(function, fastmath={"reassoc", "contract"})


def switch(functions: Sequence[Any]) -> Any:
    """Turn a table of helpers into `call(index, arguments)`, compiled as one jump."""
    if not COMPILED:
        return lambda index, arguments: functions[index](*arguments)

    @intrinsic
    def call(typing: Any, index: Any, arguments: Any) -> Any:
        callees = [numba.typeof(function) for function in functions]
        signatures = [callee.get_call_type(typing, tuple(arguments), {}) for callee in callees]
        returned = signatures[0].return_type

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            unpacked = cgutils.unpack_tuple(builder, values[1])
            result = cgutils.alloca_once(builder, context.get_value_type(returned))
            done = builder.append_basic_block()
            jump = builder.switch(values[0], done)
            for case, (callee, signature) in enumerate(zip(callees, signatures, strict=True)):
                block = builder.append_basic_block()
                jump.add_case(case, block)
                builder.position_at_end(block)
                value = context.get_function(callee, signature)(builder, unpacked)
                builder.store(context.cast(builder, value, signature.return_type, returned), result)
                builder.branch(done)
            builder.position_at_end(done)
            return builder.load(result)

        return returned(index, arguments), generate

    return call


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data
        return context.get_dummy_value()

    return numba.void(array, numba.intp), generate


# prefetch(array, flat_index) asks for a cache line ahead of its use. Any index is harmless.
prefetch: Any = intrinsic(_prefetch) if COMPILED else lambda array, index: None


# Plug-ins are functions made at run time. Kernels find them by address, and so stay cached.
N_SLOTS = 4096
_PLUGINS: dict[int, Any] = {}
_ADDRESSES = np.zeros(N_SLOTS, np.uintp)
binding.add_symbol("graftwork_plugins", _ADDRESSES.ctypes.data)


def plug_in(slot: int, function: Any) -> None:
    """Let `call_plugin(slot, job, out, a, b)` run this helper of the last four."""

    def on_pointers(job: int, count: int, out: Any, a: Any, b: Any) -> None:
        function(job, numba.carray(out, count), numba.carray(a, count), numba.carray(b, count))

    _PLUGINS[slot] = function
    if COMPILED:
        signature = numba.void(numba.intp, numba.intp, *[numba.types.CPointer(numba.float64)] * 3)
        _PLUGINS[slot] = numba.cfunc(signature)(on_pointers)
        _ADDRESSES[slot] = _PLUGINS[slot].address


def _call_plugin(_: Any, slot: Any, job: Any, out: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip((out, a, b), values[2:], strict=True)
        arrays = [context.make_array(kind)(context, builder, value) for kind, value in pairs]
        arguments = [values[1], arrays[0].nitems, *(array.data for array in arrays)]
        pointer = ir.FunctionType(ir.VoidType(), [value.type for value in arguments]).as_pointer()
        table = context.get_c_value(builder, pointer, "graftwork_plugins")
        builder.call(builder.load(builder.gep(table, [values[0]])), arguments)
        return context.get_dummy_value()

    return numba.void(numba.intp, numba.intp, out, a, b), generate


call_plugin: Any = intrinsic(_call_plugin) if COMPILED else lambda at, *rest: _PLUGINS[at](*rest)


class _CompileNotice(event.Listener):
    """Explains the pause, once, when a kernel is missing from the cache."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func in _KERNELS:
            self.said = True
            kept = "this happens once" if CACHE_FOLDER else "set NUMBA_CACHE_DIR to keep the result"
            print(f"graftwork: compiling for this machine ({kept}) ...", file=sys.stderr)

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
