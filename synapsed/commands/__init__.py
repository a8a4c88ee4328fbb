"""The commands, one module a topic. A module is imported only when one of its commands runs."""

# A command's name, then "module:function" in this package, in the order that --help lists them.
COMMANDS = {
    "setup": "setup:setup",
    "doctor": "doctor:doctor",
    "serve": "services:serve",
    "stop": "services:stop",
    "status": "indexing:status",
    "index": "indexing:index",
    "forget": "indexing:forget",
    "search": "code:search",
    "read": "code:read",
    "neighbors": "code:neighbors",
    "remember": "memory:remember",
    "recall": "memory:recall",
    "memory": "memory:memory",
    "candidate": "candidates:candidate",
    "gc": "upkeep:gc",
    "project": "upkeep:project",
    "backup": "upkeep:backup",
    "migrate": "upkeep:migrate",
    "export": "transfer:export",
    "import": "transfer:import_",
    "ingest": "services:ingest",
    "query": "services:query",
    "worker": "services:worker",
    "hook": "hook:hook",
}
