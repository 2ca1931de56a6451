"""Several manifest files as one whole, with each problem traced to its file and line."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from triggerhub.config.definitions import Definitions
from triggerhub.config.documents import MAX_BYTES, line_of, load_documents
from triggerhub.config.manifest import MOST_PROBLEMS, parse_manifests
from triggerhub.config.variables import Variables
from triggerhub.values.errors import Invalid
from triggerhub.values.given_files import STANDARD_INPUT, Given, GivenFile

MAX_NAME = 1000


class ManifestFiles:
    def __init__(
        self,
        given: Sequence[Given],
        variables: Mapping[str, str] = frozendict(),
        namespace: str | None = None,
        name: str | None = None,
        is_local: bool = False,
    ) -> None:
        """Relative paths start at a local file's folder, and otherwise at the worker's."""
        self._name, self._is_local = name, is_local
        self.names = [name] if name else [one.name for one in given]
        self._files = list({(file.name, file.content): file for one in given for file in one.files}.values())
        self._file_of: dict[str, GivenFile] = {}
        if sum(len(file.content) for file in self._files) > MAX_BYTES:
            raise Invalid({", ".join(self.names): f"is larger than {MAX_BYTES >> 20} MiB"})
        if any(len(name or file.name) > MAX_NAME for file in self._files):
            raise Invalid({"name": f"is longer than {MAX_NAME} characters"})
        self._documents = self._load(variables)
        for file, documents in self._documents:
            for document in documents if namespace else []:
                if isinstance(document, dict) and document.setdefault("namespace", namespace) != namespace:
                    with _locating_errors_in(file):
                        raise Invalid({"namespace": f"is '{document['namespace']}', but '{namespace}' was asked for"})

    def _load(self, overrides: Mapping[str, str]) -> list[tuple[GivenFile, list[Any]]]:
        variables, loaded = Variables(), []
        for file in self._files:
            with _locating_errors_in(file):
                documents = manifests_in(file.content)
                for document in documents:
                    variables.declare(document.pop("vars", None) if isinstance(document, dict) else None)
            loaded.append((file, documents))
        variables.override(overrides)
        for file, documents in loaded:
            with _locating_errors_in(file):
                documents[:] = map(variables.filled, documents)
        return loaded

    @property
    def environment_names(self) -> set[str]:
        """The variables that their secrets are read from."""
        documents = (one for _, documents in self._documents for one in documents if isinstance(one, dict))
        sections = (one["secrets"] for one in documents if isinstance(one.get("secrets"), dict))
        secrets = (secret for section in sections for secret in section.values() if isinstance(secret, dict))
        return {secret["env"] for secret in secrets if isinstance(secret.get("env"), str)}

    def definitions(self, environment: Mapping[str, str | None] = frozendict()) -> Definitions:
        whole, problems = Definitions(manifests=self.names), dict[str, str]()
        for file, documents in self._documents:
            folder = _folder_of(Path(file.path)) if self._is_local else None
            try:
                with _locating_errors_in(file):
                    self._add(whole, parse_manifests(documents, folder, environment), file, folder)
            except Invalid as error:
                problems |= error.fields
        if problems:
            raise Invalid(dict(list(problems.items())[:MOST_PROBLEMS]))
        return whole

    def _add(self, whole: Definitions, part: Definitions, file: GivenFile, folder: Path | None) -> None:
        whole.namespaces |= part.namespaces
        for section, parsed in part.sections.items():
            merged = whole.sections[section]
            for address, settings in parsed.items():
                place = f"{section}.{address}"
                if address in merged:
                    raise Invalid({place: f"is defined in {self._file_of[place].path} too"})
                merged[address], self._file_of[place] = settings, file
                whole.origins[section, address] = self._name or file.name
                whole.folders[section, address] = str(folder or "")

    @property
    def is_nameless(self) -> bool:
        return STANDARD_INPUT in self.names

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Add the file and line to errors that are found in the definitions later."""
        try:
            yield
        except Invalid as error:
            fields = {}
            for place, cause in error.fields.items():
                only = self._files[0] if len(self._files) == 1 else None
                file = self._file_of.get(".".join(place.split(".")[:2]), only)
                fields[_located(file, place) if file else place] = cause
            raise Invalid(fields) from None


def _folder_of(path: Path) -> Path:
    """A link to a folder, such as `current`, is kept, so that jobs follow it when it is switched."""
    return (path.resolve() if path.is_symlink() or ".." in path.parts else path.absolute()).parent


def manifests_in(raw: bytes) -> list[Any]:
    """JSON has no documents, so a list stands for several."""
    documents = load_documents(raw)
    return documents[0] if len(documents) == 1 and isinstance(documents[0], list) else documents


@contextmanager
def _locating_errors_in(file: GivenFile) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        raise Invalid({_located(file, place): cause for place, cause in error.fields.items()}) from None


def _located(file: GivenFile, place: str) -> str:
    line = line_of(file.content, place) if place and " " not in place else None
    return ": ".join(filter(None, [f"{file.path}:{line}" if line else file.path, place]))
