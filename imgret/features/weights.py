"""Pinned network weights: from a folder that the user names, else once from Hugging Face."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from imgret.errors import ModelError

FOLDER_VARIABLE = "IMGRET_WEIGHTS"


@dataclass(frozen=True)
class Weights:
    repository: str
    revision: str
    sha256: str

    def file(self, folder: str | None) -> Path:
        """The path of the checked model.safetensors."""
        folder = folder or os.environ.get(FOLDER_VARIABLE)
        path = self._in_folder(Path(folder)) if folder else self._download()
        with path.open("rb") as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() != self.sha256:
                raise ModelError(
                    f"{path} is not the model.safetensors of {self.repository}@{self.revision[:7]}. Download it again."
                )
        return path

    def _in_folder(self, folder: Path) -> Path:
        for path in (folder / self.repository.split("/")[1] / "model.safetensors", folder / "model.safetensors"):
            if path.is_file():
                return path
        raise ModelError(f"{folder} holds no model.safetensors. Copy it there from huggingface.co/{self.repository}.")

    def _download(self) -> Path:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.repository, "model.safetensors", revision=self.revision, token=False))
        except Exception as error:  # the hub's client lets the errors of its HTTP library through
            raise ModelError(
                f"The weights of {self.repository} cannot be downloaded ({type(error).__name__}). "
                "Connect to the network, "
                "name a folder that holds them with --weights, or use --features classic, which needs no download."
            ) from error
