"""The consumers' own test suites, and how each is handed a namespace that it does not know."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import mlxbackend

NAME = mlxbackend.__name__


def on_gpu() -> bool:
    """Whether the default backend is a GPU, real or simulated."""
    return mlxbackend.empty(0).device.kind in ("gpu", "sim")


class Suite:
    #: The package whose wheel ships the tests.
    package: str
    #: The least share of tests, in percent, that must pass.
    target: float
    #: Matches the source of every test file that can receive a namespace.
    mention: str
    #: The files of the quick part, relative to the package.
    quick: tuple[str, ...]
    #: Settings of the suite's own that its tests rely on, and that the wheel leaves out.
    settings: tuple[str, ...] = ()

    @property
    def root(self) -> Path:
        spec = find_spec(self.package)
        if spec is None or spec.origin is None:
            raise SystemExit(f"{self.package} is not installed")
        return Path(spec.origin).parent

    def files(self, quick: bool) -> list[Path]:
        if quick:
            return [self.root / name for name in self.quick]
        candidates = sorted(self.root.rglob("test_*.py"))
        return [path for path in candidates if re.search(self.mention, path.read_text("utf-8"))]

    def prepare(self) -> None:
        """Make the namespace known, before any test module is imported."""

    def fixtures(self) -> dict[str, Any]:
        """The parameter that each of the suite's own fixtures is given."""
        return {}

    def replacements(self) -> dict[str, Any]:
        """The values that stand in for fixtures."""
        return {}


class ScikitLearn(Suite):
    package, target = "sklearn", 99
    mention = r"yield_(mixed_)?namespace|parametrize_with_checks"
    quick = (
        "decomposition/tests/test_pca.py",
        "mixture/tests/test_gaussian_mixture.py",
        "preprocessing/tests/test_data.py",
        "utils/tests/test_stats.py",
    )

    def prepare(self) -> None:
        from sklearn.utils import _array_api, estimator_checks

        def namespaces(include_numpy_namespaces: bool = True) -> Iterator[str]:
            yield NAME

        def combinations(include_numpy_namespaces: bool = True) -> Iterator[tuple[Any, ...]]:
            for dtype in mlxbackend.__array_namespace_info__().dtypes(kind="real floating"):
                yield NAME, None, dtype

        def mixtures() -> Iterator[tuple[Any, ...]]:
            ours, numpy = (_array_api.NamespaceAndDevice(name, None) for name in (NAME, "numpy"))
            yield ours, numpy, f"{NAME} to numpy"
            yield numpy, ours, f"numpy to {NAME}"

        for module in (_array_api, estimator_checks):
            module.yield_namespaces = namespaces
            module.yield_namespace_device_dtype_combinations = combinations
            module.yield_mixed_namespace_input_permutations = mixtures


class SciPy(Suite):
    package, target = "scipy", 99.5
    mention = r"\bxp\b"
    quick = (
        "fft/tests/test_helper.py",
        "special/tests/test_logsumexp.py",
        "stats/tests/test_entropy.py",
        "stats/tests/test_variation.py",
    )

    def prepare(self) -> None:
        from scipy import conftest

        conftest.xp_known_backends.add(NAME)
        if on_gpu():
            conftest.xp_skip_cpu_only_backends.add(NAME)

    def fixtures(self) -> dict[str, Any]:
        return {"xp": mlxbackend}

    def replacements(self) -> dict[str, Any]:
        # SciPy's fixture adds a list to the devices, which the 2025.12 standard makes a tuple.
        return {"devices": [*mlxbackend.__array_namespace_info__().devices(), None]}


class _Library:
    """Stands in for a member of array-api-extra's `Backend` enum, which cannot be extended."""

    name = value = modname = NAME

    def like(self, *others: Any) -> bool:
        return any(other.modname == NAME for other in others)


class ArrayApiExtra(Suite):
    package, target = "array_api_extra", 99
    mention = r"\b(xp|library): "
    settings = ("-W", "error", "-o", "markers=skip_xp_backend\nxfail_xp_backend\nthread_unsafe")
    quick = (
        "tests/main/test_at.py",
        "tests/main/test_manipulation.py",
        "tests/main/test_searching.py",
        "tests/main/test_sorting.py",
    )

    def fixtures(self) -> dict[str, Any]:
        return {"library": _Library()}


SUITES: dict[str, Suite] = {"sklearn": ScikitLearn(), "scipy": SciPy(), "extra": ArrayApiExtra()}
