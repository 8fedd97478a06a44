"""Numba for the placer and the router, with its machine code kept between runs."""

from functools import partial

import numba

from .cache import cached
from .tools import own_code

# Numba watches only a function's own file, and would miss a change to one that it calls.
numba.config.CACHE_DIR = str(cached("jit", own_code(), lambda _: None))  # pyright: ignore
njit = partial(numba.njit, cache=True)
