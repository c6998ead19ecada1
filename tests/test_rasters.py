"""Rasters that rasterio writes are read cell for cell, and rasterio finds epigrid's maps in the right place."""

import gzip
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import rasterio

import epigrid
from support import command

CELLS = np.random.default_rng(0).integers(0, 100, (37, 50)) * (np.arange(50) > 15)
PLACE = {"crs": "EPSG:32633", "transform": rasterio.Affine(250, 0, 5e5, 0, -250, 4e6)}
TILES = {"tiled": True, "blockxsize": 16, "blockysize": 16}


def write(name, cells=CELLS, dtype="uint16", **options):
    bands = cells.reshape(-1, *cells.shape[-2:])
    shape = {"count": len(bands), "height": bands.shape[1], "width": bands.shape[2]}
    with rasterio.open(name, "w", dtype=dtype, **shape, **(PLACE | options)) as raster:
        raster.write(bands.astype(dtype))
        if options.get("photometric") == "palette":
            raster.write_colormap(1, {index: (255 - index, 0, index, 255) for index in range(256)})
    return name


def landscape(population, rule=None, **params):
    spread = {"from": "s", "to": "i", "near": "i", "rate": 2, "kernel": {"kind": "exponential", "scale": 0.5}}
    return {
        "model": "landscape",
        "replicas": 5,
        "params": {"population": population} | params,
        "states": {"s": {}, "i": {"active": True, "initial_count": 3, "initial_at": [5, 40]}, "r": {}},
        "rules": [spread | (rule or {}), {"from": "i", "to": "r"}],
    }


def hosts_of(population):
    return epigrid.Simulation(landscape(population)).counts.sum(0)


@pytest.mark.parametrize(
    "options",
    [
        *({"dtype": f"{kind}{bits}"} for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
        {"dtype": "float32", "compress": "lzw", "predictor": 3},
        {"dtype": "float64", "compress": "deflate", "predictor": 3, **TILES},
        {"compress": "lzw", "predictor": 2, "blockysize": 5},
        {"compress": "deflate", "predictor": 2, "endianness": "big", **TILES},
        {"compress": "packbits", "bigtiff": "yes"},
        {"sparse_ok": True, "nodata": 0, **TILES},
        {"dtype": "uint8", "photometric": "palette", "compress": "deflate"},
        {"dtype": "uint8", "photometric": "miniswhite"},
        {"dtype": "uint8", "nbits": 7},
        {"driver": "AAIGrid"},
    ],
    ids=str,
)
def test_every_layout_is_read(options):
    assert np.array_equal(hosts_of(write("r.tif", **options)), CELLS)


@pytest.mark.parametrize(
    ("dtype", "nodata"), [("int16", -9999), ("float32", -3.4e38), ("float32", np.nan), ("uint8", 255)]
)
def test_nodata_is_no_hosts(dtype, nodata):
    assert np.array_equal(hosts_of(write("r.tif", np.where(CELLS, CELLS, nodata), dtype, nodata=nodata)), CELLS)


@pytest.mark.parametrize("options", [{"interleave": "pixel"}, {"interleave": "band"}, {"interleave": "band", **TILES}])
def test_a_band_must_be_chosen(options):
    write("r.tif", np.stack([CELLS + 1, CELLS, CELLS + 2]), compress="lzw", **options)
    assert np.array_equal(hosts_of({"file": "r.tif", "band": 2}), CELLS)
    with pytest.raises(epigrid.InputError, match="3 bands"):
        hosts_of("r.tif")


def test_other_formats_give_the_same_hosts():
    Path("r.asc.gz").write_bytes(gzip.compress(Path(write("r.asc", driver="AAIGrid")).read_bytes()))
    np.save("r.npy", np.asfortranarray(CELLS))
    np.savetxt("r.csv", CELLS, delimiter=",")
    for population in ("r.asc.gz", "r.npy", "r.csv", write("r.png", driver="PNG"), CELLS):
        assert np.array_equal(hosts_of(population), CELLS)


def test_a_matrix_of_three_columns_may_have_numbered_names():
    Path("narrow.csv").write_text("col1,col2,col3\n1,2,3\n4,5,6\n7,8,9\n3,2,1\n")
    experiment = landscape("narrow.csv")
    del experiment["states"]["i"]["initial_at"]
    assert epigrid.Simulation(experiment).counts.sum() == 51


def test_an_initial_map_within_a_fractional_population_is_not_refused_for_rounding():
    experiment = landscape(np.full((1, 5), 3.4))
    experiment["states"]["i"] = {"active": True, "initial_map": np.array([[0, 0, 0, 3.4, 3.4]])}
    assert epigrid.Simulation(experiment).counts.sum() == 17


def test_bad_rasters_are_refused_by_name():
    Path("cut.tif").write_bytes(Path(write("r.tif")).read_bytes()[:2000])
    Path("list.csv").write_text("x,y,value\n" + "".join(f"{x},{y},1\n" for x in range(5) for y in range(5)))
    huge = {"width": 90000, "height": 90000, "count": 1, "dtype": "uint8", "tiled": True, "sparse_ok": True}
    rasterio.open("huge.tif", "w", **huge, **PLACE).close()
    shifted = write("shifted.tif", transform=rasterio.Affine(250, 0, 6e5, 0, -250, 4e6))
    Path("thousands.csv").write_text("1.500;0\n7,5;2\n")
    Path("farms.csv").write_text("POINT_X,POINT_Y,pop\n5,41,100\n7,43,250\n")
    Path("places.csv").write_text("12.1,45.3,9\n12.7,45.1,4\n13.2,46.4,70\n12.4,45.9,1\n")
    Path("from-r.csv").write_text('"","V1","V2","V3"\n"1",5,5,5\n"2",5,5,5\n')
    with rasterio.open(write("scaled.tif"), "r+") as raster:
        raster.scales = [0.1]
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.open(write("masked.tif"), "r+") as raster:
        raster.write_mask(CELLS > 3)
    for experiment, message in [
        (landscape("thousands.csv"), "thousands separators"),
        (landscape("farms.csv"), "x, y"),
        (landscape("places.csv"), "x, y"),
        (landscape("from-r.csv"), "number the rows"),
        (landscape("scaled.tif"), "scale is 0.1"),
        (landscape("masked.tif"), "mask"),
        (landscape("cut.tif"), "cut.tif.*cut short"),
        (landscape("huge.tif"), "huge.tif.*over the limit"),
        (landscape("list.csv"), "x, y"),
        (landscape(write("zstd.tif", compress="zstd")), "zstd.tif.*ZSTD"),
        (landscape(write("negative.tif", CELLS - 1, "int16")), "negative.tif.*-1"),
        (landscape("r.tif", {"susceptibility": shifted}), "shifted.tif"),
    ]:
        with pytest.raises(epigrid.InputError, match=f"(?s){message}"):
            epigrid.Simulation(experiment)


@pytest.mark.parametrize(
    "place",
    [
        PLACE,
        {"crs": "EPSG:4326", "transform": rasterio.Affine(0.01, 0, 10, 0, -0.01, 60)},
        {"crs": "+proj=laea +lat_0=11 +lon_0=22 +datum=WGS84 +units=m", "transform": PLACE["transform"]},
    ],
)
def test_a_map_of_risk_lies_where_the_population_does(place):
    results = epigrid.run(landscape(write("r.tif", **place), distances="km"), out="out")
    replayed = results.maps(by=6)
    command("maps", "out", "--by", 6, "--tif")
    table = pl.read_parquet("out/maps.parquet")
    with rasterio.open("out/maps/point-0-risk.tif") as risk, rasterio.open("r.tif") as population:
        assert (risk.crs, risk.transform) == (population.crs, population.transform)
        assert np.array_equal(risk.read(1), replayed["risk"]) and replayed["risk"][5, 40] == 1
        assert [value for [value] in risk.sample(table.select("x", "y").rows())] == table["risk"].to_list()
    assert results.plot(kind="map").axes[0].images


def test_distances_in_km_come_from_the_raster():
    def reached(**place):
        disc = {"rate": 1e3, "mixing": "density", "kernel": {"kind": "disc", "scale": 1.2}}
        sim = epigrid.Simulation(landscape(write("r.tif", np.full((11, 50), 9), **place), disc, distances="km"))
        sim.step()
        return [np.count_nonzero(sim.counts[1].sum(axis)) for axis in (1, 0)]

    assert reached() == [9, 9]
    # At 60 degrees north, a hundredth of a degree is 1.11 km high and 0.56 km wide.
    assert reached(crs="EPSG:4326", transform=rasterio.Affine(0.01, 0, 10, 0, -0.01, 60)) == [3, 5]
