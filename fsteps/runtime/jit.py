"""The decorators for compiled loops. Import modules that use them late: Numba is slow to load."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums and minima use vector instructions. A kernel may not test for NaN.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "nsz", "nnan", "contract"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Define or import the kernels that it calls above it, by name."""
    return _compiled(function, _nrt=True)


def bare_kernel(function: Function) -> Function:
    """A kernel that makes no array, and so need not count references to those that it slices."""
    return _compiled(function, _nrt=False)


def inner_kernel(function: Function) -> Function:
    """A bare kernel that only other kernels call, which takes less time to compile."""
    return _compiled(function, _nrt=False, no_cpython_wrapper=True)


def _compiled(function: Function, **options: Any) -> Function:
    try:
        function.__qualname__ += _stamp(function)
        return cast(Function, numba.njit(cache=True, **_OPTIONS, **options)(function))
    except (RuntimeError, OSError):  # No cache folder is writable, or there is no source.
        return cast(Function, numba.njit(**_OPTIONS, **options)(function))


def _stamp(function: Callable[..., Any]) -> str:
    """Numba's cache notices edits only to a kernel's own file. A new name makes it notice the rest."""
    scope = function.__globals__
    named = [scope[name] for name in function.__code__.co_names if name in scope]
    called = [inspect.unwrap(each) for each in named if hasattr(each, "__wrapped__")]
    marks = [
        (each.__qualname__, inspect.getsource(sys.modules[each.__module__]))
        for each in called
        if each.__module__.startswith("fsteps.")
        and (each.__module__ != function.__module__ or each.__qualname__ != each.__name__)
    ]
    return f"_{hashlib.sha256(repr(marks).encode()).hexdigest()[:8]}" if marks else ""
