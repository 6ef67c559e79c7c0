"""LibriSpeech subsets from OpenSLR."""

import hashlib
import tarfile
import tempfile
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from robustbench_spk.core.errors import UserError, reason, suggest
from robustbench_spk.core.progress import track

BASE_URL = "https://www.openslr.org/resources/12"
SHA256 = {
    "dev-clean": "76f87d090650617fca0cac8f88b9416e0ebf80350acb97b343a85fa903728ab3",
    "test-clean": "39fde525e59672dc6d1551919b1478f724438a95aa55f874b576be21967e6c23",
    "test-other": "d09c181bba5cf717b3dee7d4d592af11a3ee3a09e08ae025c5506f6ebe961c29",
}
_MEGABYTE = 1 << 20


def librispeech(subset: str, cache: Path) -> Path:
    """The unpacked subset. The folder appears only once it is whole."""
    if subset not in SHA256:
        raise UserError(f"Unknown LibriSpeech subset '{subset}'.{suggest(subset, SHA256)}")
    folder = cache / "librispeech" / subset
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    url = f"{BASE_URL}/{subset}.tar.gz"
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        archive, unpacked = Path(scratch, "archive"), Path(scratch, "unpacked")
        if _download(url, archive) != SHA256[subset]:
            raise UserError(f"{url} arrived with the wrong checksum. Repeat the command.")
        try:
            _unpack(archive, unpacked)
        except tarfile.TarError as error:
            raise UserError(f"{url} cannot be unpacked safely ({reason(error)}).") from error
        if not folder.is_dir():
            unpacked.rename(folder)
    return folder


def _unpack(archive: Path, folder: Path) -> None:
    """Plain files only, and only into the folder. tarfile's own filter needs Python 3.11.4."""
    with tarfile.open(archive) as tar:
        for member in (member for member in tar if not member.isdir()):
            target = (folder / member.name).resolve()
            content = tar.extractfile(member) if member.isfile() else None
            if content is None or not target.is_relative_to(folder.resolve()):
                raise tarfile.TarError(f"'{member.name}' is a link or lies outside")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content.read())


def _download(url: str, path: Path) -> str:
    checksum = hashlib.sha256()
    try:
        with urlopen(url, timeout=60) as response, path.open("wb") as file:
            total = int(response.headers.get("Content-Length", 0)) // _MEGABYTE + 1
            blocks = iter(lambda: response.read(_MEGABYTE), b"")
            for block in track(blocks, "Downloading LibriSpeech (MB)", total):
                checksum.update(block)
                file.write(block)
    except (OSError, HTTPException) as error:
        raise UserError(
            f"{url} could not be downloaded ({reason(error)}). Check the network, or fetch and "
            "unpack it yourself and name the folder."
        ) from error
    return checksum.hexdigest()
