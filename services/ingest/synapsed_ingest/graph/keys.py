"""The keys under which files offer things. A read of a path or a plain name needs no key."""


def file_ending(path: str) -> str:
    """Files, by their last two path segments, or by their name alone."""
    return "/" + "/".join(path.rsplit("/", 2)[-2:])


def method(family: str, name: str) -> str:
    return f"{name} m {family}"


def interface_method(family: str, name: str) -> str:
    return f"{name} i {family}"


def top_level(family: str, name: str) -> str:
    return f"{name} t {family}"


def package(family: str, name: str) -> str:
    return f"{name} p {family}"


def package_member(family: str, package_name: str, name: str) -> str:
    return f"{name} in {package_name} {family}"


def qualified(family: str, package_name: str | None, name: str) -> str:
    """Symbols by their whole name, in languages where any file can add to an owner."""
    return f"{name} q {package_name} {family}"


def extension(family: str, name: str) -> str:
    """Methods that are added to a type from outside it."""
    return f"{name} x {family}"


def attached(type_name: str, name: str) -> str:
    """Methods written in another file than their type."""
    return f"{name} of {type_name}"


def conformance(type_name: str) -> str:
    """Files that give a base to a type from another file."""
    return f"{type_name} c"


def member_names(owner: str) -> str:
    """Not offered, but read and changed like a name: the set of an owner's members."""
    return f"{owner} *"
