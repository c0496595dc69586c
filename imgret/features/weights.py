"""Pinned network weights: from a folder that the user names, else once from Hugging Face."""

import hashlib
import logging
import os
from dataclasses import dataclass
from pathlib import Path

from imgret.errors import ModelError

logger = logging.getLogger(__name__)

FOLDER_VARIABLE = "IMGRET_WEIGHTS"
_FILE_NAME = "model.safetensors"

# The channel statistics of ImageNet, by which all the built-in networks' inputs were normalised.
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Weights:
    """One published file of weights.

    Its repr goes into the name of a cached graph. Renaming the class or a field therefore makes
    every user build the graph again.

    Attributes:
        repository: The model on Hugging Face, as owner/name.
        revision: The commit of that repository.
        sha256: The checksum of its model.safetensors.
    """

    repository: str
    revision: str
    sha256: str

    def file(self, folder: str | None) -> Path:
        """Find model.safetensors, check its checksum, and return its path.

        It is taken from `folder`, else from the folder that IMGRET_WEIGHTS names, else from Hugging
        Face.

        Raises:
            ModelError: The file is missing, cannot be downloaded, or has other contents.
        """
        folder = folder or os.environ.get(FOLDER_VARIABLE)
        path = self._find_in(Path(folder)) if folder else self._download()
        is_right = self._is_right(path)
        if not (is_right or folder):
            logger.warning("%s is damaged. Downloading it again", path)
            path = self._download(anew=True)
            is_right = self._is_right(path)
        if not is_right:
            raise ModelError(
                f"{path} is not the model.safetensors of {self.repository}@{self.revision[:7]}. "
                "Download it again."
            )
        return path

    def _is_right(self, path: Path) -> bool:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest() == self.sha256

    def _find_in(self, folder: Path) -> Path:
        """Look first in a subfolder named for the model, so that one folder can serve several."""
        _, model_name = self.repository.split("/")
        for path in (folder / model_name / _FILE_NAME, folder / _FILE_NAME):
            if path.is_file():
                return path
        raise ModelError(
            f"{folder} holds no model.safetensors. "
            f"Copy it there from huggingface.co/{self.repository}."
        )

    def _download(self, *, anew: bool = False) -> Path:
        """Return the file in Hugging Face's cache, which fetches it the first time."""
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # the import reads this
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        try:
            cached = try_to_load_from_cache(self.repository, _FILE_NAME, revision=self.revision)
            if not isinstance(cached, str):
                logger.info("Downloading the weights of %s from Hugging Face", self.repository)
            path = hf_hub_download(
                self.repository,
                _FILE_NAME,
                revision=self.revision,
                token=False,
                force_download=anew,
            )
        except Exception as error:  # the hub's client lets the errors of its HTTP library through
            raise ModelError(
                f"The weights of {self.repository} cannot be downloaded ({type(error).__name__}). "
                "Connect to the network, name a folder that holds them with --weights, "
                "or use --features classic, which needs no download."
            ) from error
        return Path(path)
