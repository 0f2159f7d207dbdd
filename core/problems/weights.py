"""Finds the published weights of the Mix3toMix10 benchmark, and checks their hashes."""

import hashlib
from pathlib import Path

from semidual.core.errors import MissingData

URL = (
    "https://raw.githubusercontent.com/iamalexkorotin/Wasserstein2Benchmark/"
    "647a1acc85f88e207733d087cbe87987cc0dea06/benchmarks/Mix3toMix10/"
)
SHA256 = {
    "2_v1.pt": "12fbf72953af1371002cb4a0b67757bd63b335e923fc5f7d4076fbeb81ee72b5",
    "2_v2.pt": "28d161bf7b352d678fb77f512b51266574da06455d3eabf9173695813efc1716",
    "4_v1.pt": "edbe9ff24297c685d070811930f2d17b63f0fd299cba0f792617798211e1bbc2",
    "4_v2.pt": "ec2a061e00be682b5212cfd9801d6d874768bd8b7ba3c2a80e2dc48d5a473425",
    "8_v1.pt": "0ace0d609d39eac0cbbb0f1e26ca1cd2329a8c48da7122f3118389755ca5be16",
    "8_v2.pt": "f2ef690cf8f9c3c9aed9c15471a64c8dc9da68f5d565b1c091d8f2e7caec5cb5",
    "16_v1.pt": "d50a23710ca3b71a01007cd53c6b578de087c9879e0506866bac9196357e1891",
    "16_v2.pt": "722088932a1a0dbbf9cc1e90a6b9d86df0536f4520caf205b33161c74c0dd574",
    "32_v1.pt": "d843897886c9346c3a0d14c2a0824f5b235ca4cf7932dda77a8c8f5c1a3fc201",
    "32_v2.pt": "34e8fed6bc0c7cfc54fa607b2bfb17118b70a1c135be486f55299299062f767f",
    "64_v1.pt": "ea8778313115151315cdc4a60198fea41e18800295559391c97e9a49b5b8f56c",
    "64_v2.pt": "2bbc6d8e5c7f29a6e188e23ea10b811e1b07b1bd0f355cc8916356eed2e7428b",
    "128_v1.pt": "69146834f2b33b6f05accbc7d4d49ef43e9517f38d5a7ab71c50a936c0c613ab",
    "128_v2.pt": "d03ed8ab9b8bab886ecc7d69e1dba1173b154f4eae9378a295a7cbbc93d52321",
}


def weight_files(dim: int, folder: Path | None, url: str = URL) -> list[Path]:
    """The pair's two files, from `folder` if one is given, or else downloaded once."""
    names = [f"{dim}_v1.pt", f"{dim}_v2.pt"]
    return [_checked(folder / name) if folder else _downloaded(name, url) for name in names]


def _checked(path: Path) -> Path:
    if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != SHA256[path.name]:
        raise MissingData(
            f"SEMIDUAL_BENCHMARK_DIR has no intact {path.name}. Put {URL}{path.name} there, "
            "or unset the variable to have it downloaded."
        )
    return path


def _downloaded(name: str, url: str) -> Path:
    import pooch  # Offline machines with a folder of weights need not have it.

    try:
        return Path(pooch.retrieve(url + name, SHA256[name], name, pooch.os_cache("semidual")))
    except (OSError, ValueError) as error:
        raise MissingData(
            f"The mix3to10 weights could not be downloaded. Save {url}{name} and its siblings "
            "in a folder and set SEMIDUAL_BENCHMARK_DIR to it, or use the benchmark 'clusters', "
            "which needs no download."
        ) from error
