import numpy as np
import pandas as pd
import pytest
from stack.twins import SAMPLES, assert_values, both, lines

WORKING = lines("""
    pd.DataFrame(x); pd.Series(v); pd.DataFrame({"v": v, "k": k}); pd.Series(v, index=k)
    pd.Series(k, dtype="category"); pd.Series([1, 2], dtype=v.dtype); df.astype(k.dtype)
    df.iloc[v > 0]; df[v > 0]; df.loc[v > 0]; df.a[v > 0]; df.a.iloc[v > 0]; df.index[v > 0]
    df.iloc[:, x[0] > 0]; df.iloc[k]; df.loc[k]; df.take(k); df.drop(k); df.reindex(k)
    df.assign(e=v); df.a + v; v + df.a; df * x[0]; df @ x.T; df.a == v
    df.mask(x > 0); df.a.where(v > 0, v); df.a.clip(v, v + 1); df.a.isin(v[:3]); df.a.repeat(k)
    pd.cut(v, 3).codes; pd.isna(v); pd.to_datetime(k, unit="D"); pd.crosstab(k, k)
    df * v.max(); v.max() - df; df < v.max(); df.div(k.max()); df.assign(e=v.max()); df.a - v.max()
    df.fillna(v.max()); added(df, v.max()); added(df.a, v)
    pd.get_dummies(k); written(df, v > 0, 1.0); make(df); make(df.a)
""")
#: Each needs the operand in braces as an array of NumPy, as the docs say.
CONVERTING = lines("""
    df + {x}; df.groupby({k}).mean(); df.set_index({k}); pd.factorize({k})[0]
""")


def written(df, key, value):
    (df := df.copy()).iloc[key] = value
    return df


def added(frame, x):
    frame = frame.copy()
    frame += x
    return frame


def names(make):
    return globals() | {"df": pd.DataFrame(SAMPLES["x"], columns=list("abcd"))}


def assert_equal(result, expected):
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(result, expected)
        assert_values(result.to_numpy(float), expected.to_numpy(float))
    elif isinstance(expected, pd.Series):
        pd.testing.assert_series_equal(result, expected)
    else:
        assert_values(result, expected)


@pytest.mark.parametrize("line", WORKING)
def test_gives_what_it_gives_for_numpy(ours, line):
    assert_equal(*both(line, ours, names))


@pytest.mark.parametrize("line", CONVERTING)
def test_what_it_does_not_take_raises_until_it_is_converted(ours, line):
    with pytest.raises((TypeError, ValueError, AttributeError)):
        both(line.format(x="x", k="k"), ours, names)
    assert_equal(*both(line.format(x="np.asarray(x)", k="np.asarray(k)"), ours, names))


def test_a_scalar_of_a_backend_makes_a_column_of_objects_until_it_is_converted(xp):
    mean = xp.asarray(SAMPLES["v"]).mean()
    assert pd.Series([mean]).dtype == object
    assert pd.Series([mean.item()]).dtype == np.float64
