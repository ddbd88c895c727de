"""inflight's golden models in Python. inflight_golden.h says in which order to call."""

import ctypes
import os

VALUE_BITS = 1 << 16  # The requests of a 256 x 256 allocator.


class Golden:
    """One block's model, from the library that the variable INFLIGHT_GOLDEN names."""

    def __init__(self, block: str, parameters: str = "") -> None:
        self._library = ctypes.CDLL(os.environ.get("INFLIGHT_GOLDEN", "libinflight_golden.so"))
        self._library.ifl_golden_open.restype = ctypes.c_void_p
        self._library.ifl_golden_error.restype = ctypes.c_char_p
        model = self._library.ifl_golden_open(block.encode(), parameters.encode())
        self._check(0 if model else -1)
        self._model = ctypes.c_void_p(model)

    def reset(self, **statics: int) -> None:
        self._set(statics)
        self._check(self._library.ifl_golden_reset(self._model))

    def step(self, **request: int) -> None:
        self._set(request)
        self._check(self._library.ifl_golden_step(self._model))

    def get(self, port: str) -> int:
        words = ctypes.create_string_buffer(VALUE_BITS // 8)
        self._check(self._library.ifl_golden_get(self._model, port.encode(), words, VALUE_BITS))
        return int.from_bytes(words.raw, "little")

    def close(self) -> None:
        self._library.ifl_golden_close(self._model)

    def _set(self, values: dict[str, int]) -> None:
        for port, value in values.items():
            words = value.to_bytes(VALUE_BITS // 8, "little")
            self._check(self._library.ifl_golden_set(self._model, port.encode(), words, VALUE_BITS))

    def _check(self, status: int) -> None:
        if status < 0:
            raise ValueError(self._library.ifl_golden_error().decode())
