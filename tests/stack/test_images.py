"""matplotlib, Pillow and scikit-image."""

import io

import numpy as np
import pytest
import skimage as ski
from matplotlib.figure import Figure
from PIL import Image
from stack.twins import assert_values, both, lines

PLOTS = lines("""
    ax.boxplot(x); ax.hist(x); ax.violinplot(x); ax.plot(x); ax.plot(v, -v); ax.eventplot(x)
    ax.scatter(v, v, c=v, s=abs(v)); ax.imshow(rgb); ax.imshow(gray, vmin=gray.min())
    ax.contourf(gray); ax.pcolormesh(gray); ax.bar(k, v); ax.errorbar(v, v, abs(v))
    ax.fill_between(k, v, where=v > 0); ax.hist2d(v, v); ax.hexbin(v, v); ax.quiver(gray, gray)
    ax.stackplot(k, abs(x.T)); ax.axhline(v.max()); ax.hist(v, bins=k.max()); ax.boxplot([v, v])
    ax.streamplot(*[make(np.arange(4.0))] * 2, x[:4], x[4:8], density=0.1); ax.ecdf(v)
""")
IMAGES = lines("""
    Image.fromarray(rgb); Image.fromarray(rgb[::2, :, 0]); Image.fromarray(gray.astype("f4").T)
    Image.fromarray(gray > 0.5); Image.fromarray(rgb.astype("uint16")[..., 0])
    make(Image.fromarray(rgb))
    ski.filters.gaussian(gray); ski.filters.sobel(gray); ski.filters.threshold_otsu(gray)
    ski.color.rgb2gray(rgb); ski.transform.resize(gray, (8, 8)); ski.transform.rotate(gray, 10)
    ski.measure.label(gray > 0.5); ski.morphology.erosion(gray); ski.exposure.equalize_hist(gray)
    ski.util.img_as_float(rgb); ski.feature.canny(gray); ski.segmentation.slic(rgb, 4)
    ski.metrics.structural_similarity(gray, gray * gray, data_range=1)
    ski.filters.median(rgb[..., 0]); ski.util.view_as_blocks(gray, (4, 4))
    ski.restoration.denoise_tv_chambolle(gray, max_num_iter=3)
    ski.measure.find_contours(np.asarray(gray), 0.5)[0]
    ski.morphology.skeletonize(np.asarray(gray > 0.5))
""")


@pytest.mark.parametrize("line", PLOTS)
def test_matplotlib_draws_the_same_pixels(ours, line):
    figures = []

    def names(make):
        figures.append(Figure((2, 2), 50))
        return {"ax": figures[-1].subplots()}

    both(line, ours, names)
    for figure, pixels in zip(figures, files := [io.BytesIO(), io.BytesIO()], strict=True):
        figure.savefig(pixels, format="raw")
    assert files[0].getvalue() == files[1].getvalue()


@pytest.mark.parametrize("line", IMAGES)
def test_images_are_the_same(ours, line):
    assert_values(*both(line, ours, lambda make: {"Image": Image, "ski": ski}))


def test_only_pillow_sees_an_interface_of_a_backends_array(xp):
    assert not hasattr(xp.ones(3), "__array_interface__")
    with pytest.raises(TypeError, match="Pillow has no bfloat16"):
        Image.fromarray(xp.ones((2, 2), dtype=xp.bfloat16))
    assert np.asarray(xp.ones(3)).shape == (3,)
