"""Writes wheels. As a build backend, it makes a package of one module out of a folder's package.txt."""

import zipfile
from importlib import import_module
from importlib.metadata import version as version_of
from pathlib import Path


def write_wheel(folder, name, version, files, requires=()):
    stem = f"{name.replace('-', '_')}-{version}"
    metadata = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}", *(f"Requires-Dist: {r}" for r in requires)]
    files = files | {
        f"{stem}.dist-info/METADATA": "\n".join(metadata) + "\n",
        f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{stem}.dist-info/RECORD": "",
    }
    path = Path(folder, f"{stem}-py3-none-any.whl")
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as wheel:
        for inside, text in files.items():
            wheel.writestr(inside, text)
    return path.name


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    name, version, *requires = Path("package.txt").read_text().split()
    if name == "torchvision":
        import_module("torch")
    if name == "triton":
        assert (version_of("cmake"), version_of("ninja"), version_of("nanobind")) == ("3.0", "1.0", "1.0")
    return write_wheel(wheel_directory, name, version, {f"{name}.py": f"VERSION = {version!r}"}, ["torch", *requires])
