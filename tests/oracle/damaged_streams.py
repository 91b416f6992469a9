"""Damages the command stream in a file, or in a seed of the stream fuzzer."""

import struct


def with_command(file, code, parameter=None, data=None, becomes=None):
    """Changes the first command with this code. A new value may be a function of the old one."""
    damaged, at = bytearray(file), file.index(b"COP1") + 32
    while (found := struct.unpack_from("<H", file, at)[0]) != code:
        at += 8 if found & 0x4000 else 4
    for offset, form, value in [(0, "<H", becomes), (2, "<H", parameter), (4, "<I", data)]:
        if value is not None:
            (old,) = struct.unpack_from(form, file, at + offset)
            struct.pack_into(form, damaged, at + offset, value(old) if callable(value) else value)
    return bytes(damaged)
