"""A study's checkpoint in JSON Lines: a header with the settings, then one line per batch."""

import json
import logging
import zlib
from pathlib import Path
from typing import Any

from botsieve._support.errors import InputError
from botsieve._support.storage import StrPath, parse_stored, write_text

from .replicates import BatchColumns

logger = logging.getLogger(__name__)

_FORMAT, _VERSION = "botsieve-checkpoint", 1


class Checkpoint:
    """Open the checkpoint at `path`, or create it with `settings`.

    An existing file must have the same settings. With `use_stored_seed`, its seed replaces
    ``settings["seed"]``.
    """

    def __init__(self, path: StrPath, settings: dict[str, Any], *, use_stored_seed: bool) -> None:
        self.path = Path(path)
        self.seed: int = settings["seed"]
        self.completed_batches: dict[str, BatchColumns] = {}
        if not self.path.exists() or self.path.stat().st_size == 0:
            header = {"format": _FORMAT, "version": _VERSION, "settings": settings}
            write_text(self.path, json.dumps(header) + "\n")
            logger.debug("created checkpoint %s", path)
            return
        header_line, *batch_lines = self.path.read_bytes().split(b"\n")
        try:
            self.seed = _validate_header(header_line, settings, use_stored_seed)
        except InputError as error:
            raise InputError(f"cannot resume from checkpoint {path}: {error}") from None
        for line in batch_lines:
            self._restore_batch(line)
        logger.debug("restored %d batches from checkpoint %s", len(self.completed_batches), path)
        if not batch_lines or batch_lines[-1]:
            # Terminate a truncated last line, so that the next batch starts on its own.
            self._append_line("")

    def record_batch(self, key: str, columns: BatchColumns) -> None:
        self._append_line(json.dumps([key, columns, self._compute_checksum(key, columns)]))

    def _compute_checksum(self, key: str, columns: BatchColumns) -> int:
        return zlib.crc32(json.dumps([self.seed, key, columns]).encode())

    def _restore_batch(self, line: bytes) -> None:
        """Load one batch. A truncated or corrupt `line` is skipped, so its batch runs again."""
        try:
            key, columns, checksum = json.loads(line)
        except ValueError, TypeError, RecursionError:
            return
        if checksum == self._compute_checksum(key, columns):
            self.completed_batches[key] = columns

    def _append_line(self, line: str) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.write(line + "\n")


def _validate_header(line: bytes, settings: dict[str, Any], use_stored_seed: bool) -> int:
    """Check the settings stored in `line` against `settings`, and return the seed to use."""
    stored = parse_stored(line, _FORMAT, _VERSION).get("settings")
    if not isinstance(stored, dict) or type(stored.get("seed")) is not int:
        raise InputError("the header is damaged: it has no integer seed")
    seed: int = (stored if use_stored_seed else settings)["seed"]
    expected = json.loads(json.dumps(settings | {"seed": seed}))
    if differing_keys := [key for key in expected | stored if stored.get(key) != expected.get(key)]:
        raise InputError(f"it was created with other settings ({', '.join(differing_keys)})")
    if not 0 <= seed < 2**64:
        raise InputError(f"the header is damaged: seed {seed} is not an unsigned 64-bit integer")
    return seed
