"""A folder with one subfolder for each class, or a flat folder of unlabelled documents."""

import os
from collections.abc import Iterator
from pathlib import Path

from topyro.io.documents import Documents
from topyro.io.labels import as_labels
from topyro.io.problems import DataFileError, check_bytes, listed, quoted, warn
from topyro.io.source import BinaryFileError, Text, warn_of_guesses

_SYSTEM_NAMES = {"__macosx", "__pycache__", "desktop.ini", "thumbs.db", "icon\r"}


def read_folder(folder: Path, encoding: str | None) -> Documents:
    files = sorted(path.relative_to(folder) for path in _visible_files(folder))
    in_classes = [file for file in files if len(file.parts) > 1]
    candidates = in_classes or files
    check_bytes(sum((folder / file).stat().st_size for file in candidates))
    texts, guesses = {}, {}
    for file in candidates:
        try:
            with (folder / file).open("rb") as stream:
                text = Text(stream, encoding)
                texts[file], guesses[file.as_posix()] = "".join(text).strip(), text.guess
        except BinaryFileError:
            continue
        except DataFileError as error:
            raise DataFileError(f"in {file}, {error}") from None
    if not texts:
        raise DataFileError("it holds no text files; put them in one subfolder for each class.")
    if skipped := [quoted(file.as_posix()) for file in files if file not in texts]:
        warn(f"Skipped files that are not text or not in a class's subfolder: {listed(skipped)}.")
    warn_of_guesses(guesses)
    return Documents(
        sources=[file.as_posix() for file in texts],
        texts=list(texts.values()),
        labels=as_labels([file.parts[0] for file in texts]) if in_classes else None,
    )


def _visible_files(folder: Path) -> Iterator[Path]:
    """Walk the folder, following links but never entering the same place twice."""
    seen = set()
    for parent, subfolders, names in os.walk(folder, onerror=_raise, followlinks=True):
        place = Path(parent).resolve()
        subfolders[:] = [] if place in seen else sorted(filter(_is_visible, subfolders))
        if place not in seen:
            paths = (Path(parent, name) for name in names if _is_visible(name))
            yield from filter(Path.is_file, paths)
        seen.add(place)


def _is_visible(name: str) -> bool:
    is_backup = name.startswith("~$") or name.endswith(("~", ".bak"))
    return not (name.startswith(".") or is_backup or name.lower() in _SYSTEM_NAMES)


def _raise(error: OSError) -> None:
    raise error
