from tests.support.knowledge import entity, relation
from tests.support.served import serving


def test_each_route_works_within_the_namespace_asked_for(tmp_path):
    ann, link = entity("Ann, PhD", "writes Go"), relation("Ann, PhD", "leads", "ops")
    with serving(tmp_path) as served:

        def post(path, **body):
            reply = served.http.post(f"/api/knowledge/{path}?graph=work", json=body)
            return reply.raise_for_status().json()

        def get(path="", graph="work", **query):
            reply = served.http.get(f"/api/knowledge{path}", params={"graph": graph, **query})
            return reply.raise_for_status().json()

        assert post("entities", entities=[ann]) == {"entities": [ann]}
        assert post("relations", relations=[link]) == {"relations": [link]}
        expected = {"entities": [ann], "relations": [link]}
        assert (
            get() == get("/search", query="GO") == get("/entities", names=ann["name"]) == expected
        )
        assert get(graph="default") == {"entities": [], "relations": []}

        post("observations", observations=[{"entityName": ann["name"], "contents": ["left"]}])
        deletion = {"entityName": ann["name"], "observations": ["writes Go"]}
        post("observations/delete", deletions=[deletion])
        post("relations/delete", relations=[link])
        assert get() == {"entities": [entity(ann["name"], "left")], "relations": []}
        assert post("entities/delete", entityNames=[ann["name"]])["success"]
        assert get()["entities"] == []
        absent = {"observations": [{"entityName": "x", "contents": []}]}
        assert served.http.post("/api/knowledge/observations", json=absent).status_code == 404
