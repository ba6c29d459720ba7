import shutil
import zipfile

import pytest

import lunco
from lunco.modelica import Source, translate
from lunco.native import PLATFORM, library_suffix
from tests.ssp.systems import MODELS, TYPED


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ssp")
    for name, text in MODELS.items():
        (folder / f"{name}.mo").write_text(text)
        translate(Source(folder / f"{name}.mo")).package(folder / f"{name}.fmu", [PLATFORM])
    with zipfile.ZipFile(folder / "Typed.fmu", "w") as archive:
        archive.writestr("modelDescription.xml", TYPED)
        archive.writestr(f"binaries/{PLATFORM}/T{library_suffix()}", "")
    return folder


@pytest.fixture(autouse=True)
def _models(built, tmp_path):
    shutil.copytree(built, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def imported(cli):
    """Imports a system and opens the stage, of which `check` must have nothing to say."""
    opened = []

    def run(file, **options):
        name = f"imported{len(opened)}.usda"
        outcome = cli("ssp", "import", file, "-o", name)
        assert outcome.status == 0, outcome.err
        opened.append(lunco.open(name, trust_fmus=True, **options))
        assert list(opened[-1].diagnostics) == []
        return opened[-1]

    yield run
    for sim in opened:
        sim.close()
