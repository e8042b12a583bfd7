"""TorchEEG's side of `benchmarks.deap`, which runs it with TorchEEG's own interpreter."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from torcheeg.datasets import DEAPDataset
from torcheeg.transforms import BandDifferentialEntropy


def main(data, cache, bands, cores, answer):
    start = time.perf_counter()
    dataset = DEAPDataset(
        root_path=data,
        io_path=cache,
        offline_transform=BandDifferentialEntropy(band_dict=json.loads(bands)),
        num_worker=int(cores),
        verbose=False,
    )
    seconds = time.perf_counter() - start
    first = np.flatnonzero(dataset.info.eval("subject_id == 's01.dat' and trial_id == 0"))
    bits = np.mean([dataset[int(window)][0] for window in first], axis=(0, 1))
    found = {"seconds": seconds, "windows": len(dataset), "first_video_bits": bits.tolist()}
    Path(answer).write_text(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
