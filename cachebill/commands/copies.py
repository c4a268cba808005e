"""Keep a folder's copy of the course up to date, without ever replacing a learner's work."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

from cachebill.commands.editions import EDITIONS, edition_in, edition_of, holds_work

# The folder's edition, and by each file's name the digest of what was put there.
MANIFEST = ".cachebill.json"
KEPT = "Kept with your changes (rename one to get a fresh copy)"
BROUGHT = "Brought along with your saved work"


@dataclass
class Copy:
    folder: Path
    edition: str
    digests: dict[str, object]
    outcomes: dict[str, list[str]] = field(default_factory=dict)

    def update(self, lesson: Path) -> None:
        original = lesson.read_bytes()
        if self.edition == "full" and holds_work(original):
            self._bring(lesson, original)
            return
        target, content = self.folder / lesson.name, edition_of(lesson, self.edition)
        if target.exists() and target.read_bytes() == content:
            self.digests[target.name] = _digest(content)
            self._report("Up to date", target)
        elif self._replaceable(target, lesson):
            self._put(target, content, "Updated" if target.exists() else "Copied")
        else:
            self._report(KEPT, target)

    def _bring(self, lesson: Path, work: bytes) -> None:
        """Copy work that was saved in an original, once, and beside any other work."""
        target = self.folder / lesson.name
        beside = target.with_stem(f"{lesson.stem}-saved-{_digest(work)[:6]}")
        for path in (target, beside):
            known = self.digests.get(path.name) == _digest(work)
            if path.exists() and (known or path.read_bytes() == work):
                self._report(KEPT, path)
                return
        if self._replaceable(target, lesson):
            self._put(target, work, BROUGHT)
        elif beside.exists():
            self._report(KEPT, beside)
        else:
            self._put(beside, work, BROUGHT)

    def _replaceable(self, target: Path, lesson: Path) -> bool:
        if not target.exists():
            return True
        present = target.read_bytes()
        if holds_work(present):
            return False
        if _digest(present) == self.digests.get(target.name):
            return True
        # With no record of it, it is untouched if the lesson still gives the same bytes.
        original = lesson.read_bytes()
        return not holds_work(original) and (
            present == original or any(present == edition_of(lesson, name) for name in EDITIONS)
        )

    def _put(self, target: Path, content: bytes, outcome: str) -> None:
        self.save_manifest()  # first, so that an interrupted run is resumed in the same edition
        _write(target, content)
        self.digests[target.name] = _digest(content)
        self._report(outcome, target)

    def _report(self, outcome: str, target: Path) -> None:
        self.outcomes.setdefault(outcome, []).append(target.name)

    def save_manifest(self) -> None:
        path = self.folder / MANIFEST
        content = json.dumps(self.digests | {"edition": self.edition}, indent=1).encode()
        if not path.exists() or path.read_bytes() != content:
            _write(path, content)


def copy_course(lessons: list[Path], folder: Path, edition: str | None = None) -> Copy:
    """Write the lessons into `folder`, and say what became of each."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        manifest = dict(json.loads((folder / MANIFEST).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        manifest = {}
    # Reopening a class's folder must not bring the solutions back.
    remembered = str(manifest.pop("edition", None))
    if remembered not in EDITIONS:
        remembered = edition_in(filter(Path.exists, (folder / path.name for path in lessons)))
    copy = Copy(folder, edition or remembered, manifest)
    for lesson in lessons:
        copy.update(lesson)
    with suppress(OSError):  # a read-only folder whose lessons are all there can still be opened
        copy.save_manifest()
    return copy


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all: half a file would look like a learner's change."""
    partial = path.with_name(f".{uuid4().hex}.partial")  # another run may be writing too
    try:
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        raise OSError(f"Cannot write in {path.parent}: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            partial.unlink()
