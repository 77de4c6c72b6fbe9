"""Files that hold exactly these values, whatever their fields' types allow."""

import sqlite3
from contextlib import closing

from osgeo import ogr, osr


def wkb_of(wkt):
    """Unlike shapely and QGIS, GDAL leaves an open ring open."""
    return wkt and bytes(ogr.CreateGeometryFromWkt(wkt).ExportToIsoWkb(ogr.wkbNDR))


def geopackage(path, columns, shapes=None, declared=ogr.wkbPoint):
    """`geopackage(path, {"n SMALLINT": [70000]}, ["POINT (0 0)"])`, in EPSG:25832."""
    crs = osr.SpatialReference()
    crs.ImportFromEPSG(25832)
    with ogr.GetDriverByName("GPKG").CreateDataSource(str(path)) as dataset:
        dataset.CreateLayer(path.stem, crs, declared, ["SPATIAL_INDEX=NO"])
    shapes = shapes or [None] * len(next(iter(columns.values())))
    header = b"GP\0\1" + (25832).to_bytes(4, "little")
    blobs = [wkt and header + wkb_of(wkt) for wkt in shapes]
    with closing(sqlite3.connect(path)) as db, db:
        for definition in columns:
            db.execute(f'ALTER TABLE "{path.stem}" ADD COLUMN {definition}')
        db.executemany(
            f'INSERT INTO "{path.stem}" VALUES (NULL, ?{", ?" * len(columns)})',
            zip(blobs, *columns.values(), strict=True),
        )
    return str(path)


def written_by_gdal(path, fields, columns, shapes, declared=ogr.wkbPoint, options=()):
    """In the format that the ending names. `fields` has a type and a subtype for each column."""
    driver = {".shp": "ESRI Shapefile", ".parquet": "Parquet", ".geojson": "GeoJSON"}[path.suffix]
    crs = osr.SpatialReference()
    crs.ImportFromEPSG(25832)
    with ogr.GetDriverByName(driver).CreateDataSource(str(path)) as dataset:
        layer = dataset.CreateLayer(path.stem, crs, declared, list(options))
        for name, (kind, subtype) in zip(columns, fields, strict=True):
            field = ogr.FieldDefn(name, kind)
            field.SetSubType(subtype)
            layer.CreateField(field)
        for wkt, *values in zip(shapes, *columns.values(), strict=True):
            feature = ogr.Feature(layer.GetLayerDefn())
            feature.SetGeometry(wkt and ogr.CreateGeometryFromWkt(wkt))
            for place, value in enumerate(values):
                if isinstance(value, bytes):
                    feature.SetFieldBinaryFromHexString(place, value.hex())
                elif value is not None:
                    feature.SetField(place, value)
            layer.CreateFeature(feature)
    return str(path)
