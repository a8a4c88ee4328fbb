"""Short ways to write knowledge-graph values."""


def entity(name, *observations, kind="thing"):
    return {"name": name, "entityType": kind, "observations": list(observations)}


def relation(source, verb, target):
    return {"from": source, "to": target, "relationType": verb}


def names(page):
    return [found.name for found in page.entities]


def observations(page):
    return {found.name: found.observations for found in page.entities}
