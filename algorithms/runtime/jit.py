"""Compilation of hot loops with numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, overload

import numba

# numba caches beside the source by default. pip does not remove those files on uninstalling,
# and the leftover directory then shadows an editable install as a namespace package.
_CACHE_LOCATORS = "UserProvidedCacheLocator,UserWideCacheLocator"


@overload
def compile_kernel[F: Callable[..., Any]](function: F, /) -> F: ...
@overload
def compile_kernel[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]: ...
def compile_kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile `function` with numba, releasing the GIL and caching in the user's cache directory.

    Kernels run on ordinary threads, because numba's threading layers are neither fork-safe nor
    re-entrant. The cache does not detect an edit to a callee in another file, so kernels that
    call each other must share one file.
    """

    def decorate(function: Any) -> Any:
        dispatcher = numba.njit(**{"nogil": True, "error_model": "numpy", **options})(function)
        _enable_caching(dispatcher)
        return dispatcher

    return decorate if function is None else decorate(function)


def _enable_caching(dispatcher: Any) -> None:
    config: Any = numba.config
    user_locators = config.CACHE_LOCATOR_CLASSES
    config.CACHE_LOCATOR_CLASSES = user_locators or _CACHE_LOCATORS
    try:
        with suppress(RuntimeError):  # No cache directory is writable: compile in each process.
            dispatcher.enable_caching()
    finally:
        config.CACHE_LOCATOR_CLASSES = user_locators
