"""The usual recipe: tiles enlarged to 224 px, a PyTorch network, a FAISS flat index.

Run as a script, it answers one query as a whole process: recipe.py INDEX.faiss PATCH
"""

import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache

import faiss
import numpy as np
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from platformdirs import user_cache_path
from safetensors.torch import load_file
from transformers import AutoModel, ResNetConfig, ResNetModel

MEAN = np.array([0.485, 0.456, 0.406], np.float32)
SPREAD = np.array([0.229, 0.224, 0.225], np.float32)
BATCH = 32
CACHE = user_cache_path("imgret") / "benchmarks"


@cache
def network(name: str) -> Callable[[torch.Tensor], torch.Tensor]:
    """DINOv2-S's class token, or for the fast variant ResNet-18's pooled last stage."""
    torch.set_num_threads(1)
    if name == "dinov2":
        dino = AutoModel.from_pretrained("facebook/dinov2-small").eval()
        return lambda pixels: dino(pixel_values=pixels).pooler_output
    resnet = ResNetModel(
        ResNetConfig(layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512])
    ).eval()
    published = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    resnet.load_state_dict(
        {_renamed(key): value for key, value in published.items() if not key.startswith("fc.")}
    )
    return lambda pixels: resnet(pixels).pooler_output.flatten(1)


def _renamed(key: str) -> str:
    key = re.sub(r"^layer(\d)\.", lambda match: f"encoder.stages.{int(match[1]) - 1}.layers.", key)
    key = re.sub(r"^(conv|bn)1", r"embedder.embedder.\1", key)
    key = re.sub(r"(conv|bn)(\d)", lambda match: f"layer.{int(match[2]) - 1}.{match[1]}", key)
    key = key.replace("downsample.0", "shortcut.conv").replace("downsample.1", "shortcut.bn")
    return key.replace(".conv.", ".convolution.").replace(".bn.", ".normalization.")


def embed(images: list[np.ndarray], name: str = "dinov2") -> np.ndarray:
    """Unit vectors of (rows, columns, 3) byte images."""
    parts = []
    for start in range(0, len(images), BATCH):
        enlarged = [
            Image.fromarray(i).resize((224, 224), Image.Resampling.BICUBIC)
            for i in images[start : start + BATCH]
        ]
        pixels = (np.stack(enlarged).astype(np.float32) / 255 - MEAN) / SPREAD
        with torch.inference_mode():
            parts.append(network(name)(torch.from_numpy(pixels).permute(0, 3, 1, 2)).numpy())
    vectors = np.concatenate(parts)
    faiss.normalize_L2(vectors)
    return vectors


def embed_cached(images: list[np.ndarray], name: str = "dinov2") -> np.ndarray:
    """`embed`, remembered by the content of the images: EuroSAT alone takes half an hour."""
    digest = hashlib.sha256(b"".join(image.tobytes() for image in images)).hexdigest()[:16]
    path = CACHE / f"{name}-{digest}.npy"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, embed(images, name))
    return np.load(path)


def flat_index(vectors: np.ndarray) -> faiss.Index:
    faiss.omp_set_num_threads(1)
    index = faiss.IndexFlatL2(vectors.shape[1])
    index.add(vectors)
    return index


def read_image(path: object) -> np.ndarray:
    return np.asarray(Image.open(str(path)).convert("RGB"))


if __name__ == "__main__":
    print(faiss.read_index(sys.argv[1]).search(embed([read_image(sys.argv[2])]), 10)[1])
