"""`affectkit datasets`."""


def datasets() -> None:
    """List the benchmarks that can be read as downloaded, and how to obtain each."""
    from affectkit.datasets import DATASETS

    for one in DATASETS:
        print(f"{one.name}: {one.people} people; {one.signals}")
        print(f"  targets: {one.targets}")
        print(f"  obtain:  {one.obtain}\n")
    print("Name a benchmark's folder wherever a study goes. affectkit downloads none of them.")
    print("These readers were tested on files built to the published layouts, not on the data.")
