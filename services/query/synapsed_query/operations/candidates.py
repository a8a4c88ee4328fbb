"""The candidate pool: observations that wait to be promoted to memories, or discarded."""

import uuid

import msgspec
from msgspec.structs import replace

from synapsed_query.context import Context
from synapsed_query.memory.anchors import areas_of, projects_by_id, read_targets, scope_path
from synapsed_query.memory.checks import checked_text
from synapsed_query.memory.edits import Editor
from synapsed_query.memory.model import Candidate, CandidateStatus, Memory
from synapsed_query.memory.replies import cut
from synapsed_query.memory.store import MemoryReads
from synapsed_query.memory.writing import Draft, Stored, editing, write
from synapsed_query.operation import Request, clamp, clamp_count, operation
from synapsed_query.operations.recalling import Offset
from synapsed_query.targets import resolve_target
from synapsed_shared.errors import Conflict, NotFound

_STATUSES: dict[str, CandidateStatus] = {
    "pending": "pending",
    "promoted": "promoted",
    "discarded": "discarded",
}


class ObservationRequest(Request):
    content: str
    scope_path: str = ""
    confidence: float = 0.7


class CandidateState(msgspec.Struct):
    candidate_id: str
    status: CandidateStatus


@operation("POST /api/candidates", tool="synapse_record_observation", effect="write", needs="write")
async def record_observation(context: Context, request: ObservationRequest) -> CandidateState:
    """Note something you are not sure is worth keeping. It is not searched until promoted."""
    text = checked_text(request.content)
    project_id: int | None
    if request.scope_path.strip():
        target = await resolve_target(context, request.scope_path, create=True)
        project_id, scope = target.project.id, target.scope.local
    else:
        view = await context.service.catalog.view(context.caller.workspace)
        # One with no project would be shown under every project, and hidden from this token.
        is_placed = view.own or context.caller.grant.projects is not None
        project_id, scope = view.only_project().id if is_placed else None, None
    async with editing(context) as editor:
        candidate = Candidate(
            id=str(uuid.uuid4()),
            text=text,
            project_id=project_id,
            scope=scope,
            confidence=clamp(request.confidence, 0.0, 1.0),
            source="mcp:synapse_record_observation",
            client=editor.client,
            created_at=editor.now,
        )
        await editor.edits.put_candidates([candidate])
    return CandidateState(candidate.id, candidate.status)


class CandidateId(Request):
    candidate_id: str


class PromoteRequest(CandidateId):
    target_scope: str = ""


@operation(
    "POST /api/candidates/{candidate_id}/promote",
    tool="synapse_promote_candidate",
    effect="write",
    needs="write",
)
async def promote_candidate(context: Context, request: PromoteRequest) -> Stored:
    """Make a pending observation a memory, at its own scope unless given another."""
    async with context.service.memories.store.read() as reads:
        candidate = await _pending(reads, request.candidate_id)
    target = request.target_scope.strip()
    if not target and candidate.project_id is not None:
        project = (await projects_by_id(context))[candidate.project_id]
        target = scope_path(project, candidate.scope or "")

    async def mark_promoted(editor: Editor, memory: Memory) -> None:
        current = await _pending(editor.edits, candidate.id)
        promoted = replace(current, status="promoted", decided_at=editor.now, memory_id=memory.id)
        await editor.edits.put_candidates([promoted])

    origin = {"promoted_from": candidate.id, "source_confidence": candidate.confidence}
    draft = Draft(candidate.text, target, confidence=candidate.confidence, metadata=origin)
    stored = await write(context, draft, mark_promoted)
    return replace(stored, promoted_candidate=candidate.id)


@operation(
    "POST /api/candidates/{candidate_id}/discard",
    tool="synapse_discard_candidate",
    effect="destroy",
    needs="write",
)
async def discard_candidate(context: Context, request: CandidateId) -> CandidateState:
    """Reject a pending observation for good."""
    async with editing(context) as editor:
        candidate = await _pending(editor.edits, request.candidate_id)
        discarded = replace(candidate, status="discarded", decided_at=editor.now)
        await editor.edits.put_candidates([discarded])
    return CandidateState(candidate.id, "discarded")


class CandidatesRequest(Request):
    status: CandidateStatus | None = None
    scopes: list[str] = []
    limit: float = 20


class CandidateReply(msgspec.Struct):
    id: str
    content: str
    scope_path: str | None
    extracted_from: str | None
    confidence: float
    status: CandidateStatus
    created_at: int
    client: str
    memory_id: str | None


class CandidateList(msgspec.Struct, omit_defaults=True):
    candidates: list[CandidateReply]
    count: int
    warnings: list[str] = []


@operation(tool="synapse_list_candidates", needs="read")
async def list_candidates(context: Context, request: CandidatesRequest) -> CandidateList:
    """List recorded observations, newest first."""
    limit = clamp_count(request.limit, 1, 100)
    found = await _page(context, request.scopes, request.status, limit, 0)
    for candidate in found.candidates:
        candidate.content = cut(candidate.content)
    return found


class CandidatePageRequest(Request):
    status: str = ""
    scope: list[str] = []
    limit: float = 50
    offset: Offset = 0


@operation("GET /api/candidates", needs="read")
async def page_candidates(context: Context, request: CandidatePageRequest) -> CandidateList:
    """Page through observations in full, newest first. An unknown status means all."""
    status, limit = _STATUSES.get(request.status), clamp_count(request.limit, 1, 500)
    return await _page(context, request.scope, status, limit, request.offset)


async def _page(
    context: Context, scopes: list[str], status: CandidateStatus | None, limit: int, offset: int
) -> CandidateList:
    targets, warnings = await read_targets(context, scopes)
    # A store with no project yet can still have candidates.
    areas = areas_of(targets) if targets or scopes else None
    async with context.service.memories.store.read() as reads:
        found = await reads.select_candidates(areas, status, limit + 1, offset)
    if len(found) > limit:
        warnings.append(f"Older ones are left after these {limit}. Raise limit or add a filter.")
    projects = await projects_by_id(context)
    replies = [
        CandidateReply(
            id=each.id,
            content=each.text,
            scope_path=None
            if each.scope is None or each.project_id is None
            else scope_path(projects[each.project_id], each.scope),
            extracted_from=each.source,
            confidence=each.confidence,
            status=each.status,
            created_at=each.created_at,
            client=each.client,
            memory_id=each.memory_id,
        )
        for each in found[:limit]
    ]
    return CandidateList(replies, len(replies), warnings)


async def _pending(reads: MemoryReads, candidate_id: str) -> Candidate:
    candidate = (await reads.get_candidates([candidate_id])).get(candidate_id)
    if candidate is None:
        raise NotFound(f"There is no candidate {candidate_id[:80]!r}. List them to get its id.")
    if candidate.status != "pending":
        raise Conflict(
            f"The candidate {candidate_id} is already {candidate.status}, which is final."
        )
    return candidate
