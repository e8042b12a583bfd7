"""The trainer against a plain PyTorch loop and against TorchEEG's, for the same steps and cores.

TORCHEEG_PYTHON=/path/to/python python -m benchmarks.training
"""

import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader, TensorDataset

from affectkit.models.base import Task
from affectkit.models.networks.attgraph import AttGraph, AttGraphModel
from affectkit.models.networks.graphs import DGCNNModel
from affectkit.models.training.objective import Adversary
from affectkit.workers import Workers
from benchmarks.gpu_folds import BANDS, CHANNELS, CLASSES, PLAIN, accuracy, seed_sized, split
from benchmarks.harness import best_time, is_quick, one_core, show

# Reads its usual lmdb cache.
# Prints the best time of `fit` alone, without imports or building the cache, and the accuracy.
TORCHEEG = """
import sys, time, numpy as np, torch
from torcheeg.datasets.module.base_dataset import BaseDataset
from torcheeg.models import DGCNN
from torcheeg.trainers import ClassifierTrainer

folder, epochs, repeats = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
data = np.load(f"{folder}/data.npz")
torch.set_num_threads(1)

class Windows(BaseDataset):
    def set_records(self, **options):
        return ["all"]

    @staticmethod
    def process_record(file=None, **options):
        for row, (eeg, label) in enumerate(zip(data["values"], data["labels"])):
            yield {"eeg": eeg, "key": f"w{row}", "info": {"clip_id": f"w{row}", "label": label}}

    def __getitem__(self, index):
        eeg, info = super().__getitem__(index)
        return torch.from_numpy(eeg), info["label"]

dataset = Windows(io_path=f"{folder}/cache", io_size=2**26, verbose=False)
loader = torch.utils.data.DataLoader(dataset, batch_size=64, shuffle=True)
times = []
for _ in range(repeats):
    network = DGCNN(in_channels=5, num_electrodes=62, num_layers=2, hid_channels=32, num_classes=3)
    trainer = ClassifierTrainer(network, num_classes=3, lr=1e-3, weight_decay=1e-4)
    start = time.perf_counter()
    trainer.fit(
        loader, None, max_epochs=epochs, limit_val_batches=0, logger=False,
        enable_progress_bar=False, enable_checkpointing=False, enable_model_summary=False,
    )
    times.append(time.perf_counter() - start)
predicted = network.eval()(torch.tensor(data["new_values"])).argmax(dim=1).numpy()
print(min(times), (predicted == data["new_labels"]).mean())
"""


def nodes_by_bands(fold):
    return np.ascontiguousarray(fold.features["de"].values.transpose(0, 2, 1))


def our_fold(kind, study, epochs, person):
    fold, scored = split(study, person)
    model = kind(kind.SETTINGS(epochs=epochs, validation=0, **PLAIN), Task(CLASSES, device="cpu"))
    model.fit(fold)
    return accuracy(model, scored)


def plain_fold(study, epochs, person):
    """The very same modules, trained as a tutorial would, on all of PyTorch's threads."""
    fold, scored = split(study, person)
    values, new = torch.tensor(nodes_by_bands(fold)), torch.tensor(nodes_by_bands(scored))
    mean, spread = values.mean(dim=0), values.std(dim=0)
    domains = torch.tensor(fold.features.rows["subject"].factorize()[0])
    dataset = TensorDataset((values - mean) / spread, torch.tensor(fold.labels).long(), domains)
    network = AttGraph(CHANNELS, BANDS, len(CLASSES))
    network.whiten.fit(*dataset.tensors[:2])
    adversary = Adversary(network.dense[0].in_features, int(domains.max()) + 1, alpha=0.1)
    optimizer = torch.optim.Adam([*network.parameters(), *adversary.parameters()])
    for _ in range(epochs):
        for batch, labels, people in DataLoader(dataset, batch_size=64, shuffle=True):
            optimizer.zero_grad()
            embedding = network.embed(network.whiten(batch) + 0.8 * torch.randn_like(batch))
            loss = cross_entropy(network.classify(embedding), labels) + adversary(embedding, people)
            loss.backward()
            optimizer.step()
    with torch.no_grad():
        return (network((new - mean) / spread).argmax(dim=1).numpy() == scored.labels).mean()


def attgraph_against_a_plain_loop(study, epochs, repeats):
    workers = Workers()
    people = range(min(workers.count, study.features.rows["subject"].nunique()))
    work = partial(our_fold, AttGraphModel, study, epochs)
    ours_s, ours = best_time(lambda: list(workers.map(work, people, "", processes=True)), repeats)
    torch.set_num_threads(workers.count)
    plain_s, plain = best_time(lambda: [plain_fold(study, epochs, one) for one in people], repeats)
    task = f"AttGraph, {len(people)} SEED-sized folds of {epochs} epochs, {workers.count} cores"
    remark = f"accuracy {np.mean(ours):.2f} and {np.mean(plain):.2f}"
    show(task, ours_s, "PyTorch with a DataLoader", plain_s, remark)


def dgcnn_against_torcheeg(study, epochs, repeats):
    fold, scored = split(study, 0)
    task = f"DGCNN, {epochs} epochs of {len(fold.labels):,} windows, one core"
    with one_core(), tempfile.TemporaryDirectory() as folder:
        settings = DGCNNModel.SETTINGS(epochs=epochs, validation=0)
        model = DGCNNModel(settings, Task(CLASSES, device="cpu"))
        ours_s, _ = best_time(lambda: model.fit(fold), repeats)
        ours = accuracy(model, scored)
        if not (python := os.environ.get("TORCHEEG_PYTHON")):
            show(task, ours_s, remark="set TORCHEEG_PYTHON to compare")
            return
        np.savez(
            Path(folder, "data.npz"),
            values=nodes_by_bands(fold),
            labels=fold.labels.astype(int),
            new_values=nodes_by_bands(scored),
            new_labels=scored.labels,
        )
        command = [python, "-c", TORCHEEG, folder, str(epochs), str(repeats)]
        printed = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
    peer_s, theirs = map(float, printed.split()[-2:])
    show(task, ours_s, "TorchEEG's trainer", peer_s, f"accuracy {ours:.2f} and {theirs:.2f}")


def main():
    if is_quick():
        attgraph_against_a_plain_loop(seed_sized(4, 300), epochs=5, repeats=1)
        dgcnn_against_torcheeg(seed_sized(4, 300), epochs=3, repeats=1)
    else:
        attgraph_against_a_plain_loop(seed_sized(), epochs=3, repeats=2)
        dgcnn_against_torcheeg(seed_sized(5, 1200), epochs=10, repeats=3)


if __name__ == "__main__":
    main()
