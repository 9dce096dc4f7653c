"""Each file here holds one view, which goes by the file's name."""

from importlib import import_module
from pkgutil import iter_modules

from tadl.models.fusion.view import View


def _view_in(name: str) -> type[View]:
    module = import_module(f"{__name__}.{name}")
    classes = [each for each in vars(module).values() if isinstance(each, type) and each.__module__ == module.__name__]
    [view] = [each for each in classes if issubclass(each, View)]
    return view


VIEWS = {module.name: _view_in(module.name) for module in iter_modules(__path__)}
