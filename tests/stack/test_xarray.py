import numpy as np
import pandas as pd
import pytest
import xarray as xr
from stack.twins import SAMPLES, assert_ours, assert_values, both, lines

import mlxbackend
import mlxbackend.numpy as mnp

KEEPING = lines("""
    d.where(d > 0); d.where(d > 0, -1); d.where(d.x > 0, drop=True); xr.where(d > 0, d, 0)
    d.shift(t=1); d.fillna(0).astype(int).shift(t=1); d.roll(t=2); d.pad(t=1)
    d.rolling(t=3).mean(); d.rolling(t=3, center=True, min_periods=1).std(); d.rolling(t=3).max()
    d.rolling(t=3, x=2).sum(); d.rolling(t=3).construct("w"); d.cumulative("t").sum()
    d.groupby("g").mean(); d.groupby("g") - d.groupby("g").mean(); d.groupby("t.month").std()
    d.groupby("g").first(); d.groupby("g").quantile(0.3); d.groupby_bins("x", 2).sum()
    d.quantile(0.3, "t"); d.quantile([0.1, 0.5]); d.quantile(0.3, "t", skipna=False)
    d.dot(w); xr.dot(d, d, dim="t"); d.weighted(w).mean("x"); d.weighted(w).var("x")
    d.resample(t="MS").mean(); d.resample(t="MS").max(); d.resample(t="5D").ffill()
    d.interp(x=[0.5, 3]); d.interp(x=1.5, method="nearest"); d.interp(t=["2020-01-05"], x=[1.5])
    d.fillna(0).interp(x=[0.5, 3], method="cubic"); d.interp(x=1.5, t="2020-01-05")
    d.resample(t="5D").interpolate(); d.to_dataset().interp(x=w).v
    d.differentiate("x"); d.integrate("x"); d.cumulative_integrate("x"); d.diff("t")
    d.mean(); d.std("t", ddof=1); d.median("t"); d.cumsum("t"); d.prod("x", min_count=4)
    d.argmax("t"); d.idxmin("x"); d.count("t"); d.dropna("t"); d.astype("f4").mean("t")
    d * d.x; d.sel(x=[1, 4]); d.sortby(-w); d.isel(x=w > 2); d.reindex(x=[0, 3, 4])
    d.drop_vars("g").stack(z=("t", "x")).unstack(); xr.concat([d, d], "n"); d.coarsen(t=3).mean()
    xr.corr(d, d**2, "t"); d.combine_first(w); d.to_dataset().mean("t").v
""")
#: These call NumPy's own functions, which keep only the arrays of "auto".
KEEPING_ON_AUTO = lines("""
    np.sin(d); d.weighted(w).std("x"); d.chunk(t=4).mean("t").compute()
    d.chunk(t=4).rolling(t=3).mean().compute(); d.chunk(t=4).groupby("t.month").mean().compute()
""")
#: xarray converts for these, whatever the array.
ON_HOST = lines("""
    d.interpolate_na("t"); d.chunk(t=4).interp(x=[1.5]).compute()
    d.polyfit("x", 1).polyfit_coefficients; d.weighted(w).quantile(0.5, dim="x"); stored(d)
    d.as_numpy().isel(t=xr.DataArray([1, 2], dims="p"), x=xr.DataArray([0, 3], dims="p"))
    d.chunk(t=4).where(d > 0).compute(); d.to_pandas().to_xarray().to_array()
""")


def stored(d):
    d.to_zarr(store := {}, consolidated=False)
    return xr.open_zarr(store, consolidated=False, chunks=None).v.load()


def names(make, values=SAMPLES["x"][:12]):
    (values := values.copy())[2, 1] = np.nan
    days = pd.date_range("2020-01-01", periods=len(values), freq="10D")
    coords = {"t": days, "x": [0.0, 1, 2, 4], "g": ("t", np.arange(len(values)) % 3)}
    d = xr.DataArray(make(values), coords, ("t", "x"), "v")
    w = xr.DataArray(make(np.arange(1.0, 5)), {"x": d.x})
    return {"xr": xr, "d": d, "w": w, "stored": stored}


@pytest.mark.parametrize("line", [*KEEPING, *KEEPING_ON_AUTO, *ON_HOST])
def test_gives_numpys_values(ours, line):
    result, expected = both(line, ours, names)
    assert result.dims == expected.dims
    assert_values(result.data, expected.data)
    if line in KEEPING or (line in KEEPING_ON_AUTO and ours([0]).device.kind == "auto"):
        assert_ours(result.data, ours)


@pytest.mark.parametrize(
    "line",
    lines("""
        d.where(d > 0); d.shift(t=1); d.rolling(t=3).mean(); d.rolling(t=3).max(); d.dot(w)
        d.groupby("g").mean(); d.quantile(0.3, "t"); d.weighted(w).mean("x")
        d.resample(t="10YS").mean()
    """),
)
def test_the_data_stays_on_the_gpu(events, line):
    given = names(mnp.array, np.random.default_rng(0).normal(size=(2000, 4)))
    with mlxbackend.forbid_fallback():
        given["d"] = given["d"] + 0
        result = eval(line, given)
    assert sum(one.nbytes for one in events if one.kind != "upload") < 100
    assert_ours(result.data, mnp.array)


def test_a_summary_shows_the_values(ours):
    d = names(ours)["d"]
    assert f"{SAMPLES['x'][0, 0]:.4f}"[:-1] in repr(d)
    assert "float64" in d.to_dataset()._repr_html_()
