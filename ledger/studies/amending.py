"""Deviations and attached files, as the service signs them."""

import base64
import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from ledger.errors import BadInput
from ledger.format import bodies
from ledger.format.events import Draft, citing
from ledger.rules import amendments
from ledger.rules.declarations import require_known
from ledger.rules.state import Study
from ledger.store.writer import Writer
from ledger.studies.freezing import FrozenFiles, Places

_SECRET_FILE = re.compile(r"\.env(\..*)?|\.netrc|.*\.(env|pem|key)|id_(rsa|ecdsa|ed25519)", re.I)


def deviate(
    writer: Writer,
    study: Study,
    why: str,
    places: Places,
    same: Iterable[str],
    leave_out: str | Iterable[str],
) -> None:
    arms, drafts = tuple(sorted(set(same))), []
    if arms and (places or leave_out):
        raise BadInput("Sign one deviation for arms that are the same, and another for files.")
    if not arms and not study.ending:
        drafts = FrozenFiles(writer.path, writer.home, study).deviations(why, places, leave_out)
    plain = bodies.Deviated(why, same=arms, study=study.name)
    if drafts:
        writer.append(drafts)
    elif not any(each.body.why == why and each.body.same == arms for each in study.deviations):
        writer.append([Draft(plain)])


def attach(writer: Writer, study: Study, parts: Iterable[str]) -> None:
    files, drafts = FrozenFiles(writer.path, writer.home, study), []
    for part in sorted(set(parts) - study.attachments.keys()):
        require_known(part, amendments.frozen_files(study), "That", "frozen file or folder")
        paths = {name: Path(path) for name, path in sorted(files.contents(part).items())}
        if (size := sum(p.stat().st_size for p in paths.values())) > amendments.MAX_ATTACHED_BYTES:
            raise BadInput(f"{part!r} has {size:,} bytes, and at most 1 MiB can be attached.")
        for path in paths.values():
            if _SECRET_FILE.fullmatch(path.name):
                raise BadInput(
                    f"{path} may hold credentials, and a ledger is for others to read, for good."
                )
        texts = [base64.b64encode(path.read_bytes()).decode() for path in paths.values()]
        table = {"name": list(paths), "base64": texts}
        drafts.append(citing(bodies.Attached(part, study=study.name), files=table))
    writer.append(drafts)


def extract(study: Study, folder: Path) -> list[Path]:
    """Writes each attached part under its name in a new folder."""
    files = {
        f"{part}/{name}".removesuffix("/"): data
        for part, entry in study.attachments.items()
        for name, data in amendments.attached_files(entry.tables["files"]).items()
    }
    if not files:
        raise BadInput(f"{study.name!r} has no attached files.")
    for name in files:
        # Read as on Windows too, where a backslash or a drive could also lead out of the folder.
        path = PureWindowsPath(name)
        if path.anchor or ".." in path.parts or "\0" in name:
            raise BadInput(f"The attached file {name!r} would lie outside {folder}.")
    if folder.exists():
        raise BadInput(f"{folder} exists. Name a new folder, so that nothing is replaced.")
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return [folder / name for name in files]
