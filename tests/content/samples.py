"""One serialized sample of each union variant."""

PNG_BASE64 = "iVBORw0KGgo="
IMAGE = {"image": {"mimeType": "TYPE_PNG", "resolution": "ULTRA_HIGH", "data": PNG_BASE64}}
PLACE = {"placeId": "p7", "name": "Ferry Café", "reviewSnippets": [{"title": "Good soup", "reviewId": "r1"}]}


def build_union_text(text, **fields):
    return {"text": {"text": text, **fields}}


def build_union_call(id, member, **body):
    return {"toolCall": {"id": id, member: body}}


def build_union_result(id, member, **body):
    return {"toolResult": {"callId": id, member: body}}


CITATIONS = [
    {"startIndex": 4, "endIndex": 9, "urlCitation": {"url": "https://example.com/f", "title": "Timetable"}},
    {"endIndex": 3, "fileCitation": {"fileName": "fares.pdf", "pageNumber": 2, "customMetadata": {"a_b": 1}}},
    {"endIndex": 3, "placeCitation": PLACE},
]
EVERY_VARIANT = [
    build_union_text("The ferry leaves at nine", annotations=CITATIONS),
    IMAGE,
    {"audio": {"mimeType": "TYPE_L16", "channels": 1, "sampleRate": 16000, "data": "AAABAA=="}},
    {"video": {"mimeType": "TYPE_X_FLV", "uri": "gs://quay/boat.flv"}},
    {"document": {"mimeType": "TYPE_CSV", "data": "YSxiCg=="}},
    {"thought": {"signature": "c2ln", "summary": [build_union_text("Check the timetable"), IMAGE]}},
    build_union_call("1", "functionCall", name="departures", arguments={"from_port": "Oban", "days": [1, None]}),
    build_union_result("1", "functionResult", name="departures", structResult={"first_at": "09:00"}),
    build_union_call("2", "functionCall", name="reserve", arguments={}),
    build_union_result("2", "functionResult", isError=True, stringResult="sold out"),
    build_union_call("3", "mcpServerToolCall", name="swell", serverName="buoys", arguments={"buoy": 4}),
    build_union_result(
        "3", "mcpServerToolResult", serverName="buoys", contentList={"contents": [build_union_text("calm"), IMAGE]}
    ),
    build_union_call("4", "codeExecutionCall", arguments={"language": "PYTHON", "code": "print(9)"}),
    build_union_result("4", "codeExecutionResult", result="9\n"),
    build_union_call("5", "urlContextCall", arguments={"urls": ["https://example.com/f"]}),
    build_union_result("5", "urlContextResult", result=[{"url": "https://example.com/f", "status": "PAYWALL"}]),
    build_union_call("6", "googleSearchCall", arguments={"queries": ["ferry"]}, searchType="SEARCH_TYPE_IMAGE_SEARCH"),
    build_union_result("6", "googleSearchResult", result=[{"searchSuggestions": "<a>ferry</a>"}]),
    build_union_call("7", "fileSearchCall"),
    build_union_result("7", "fileSearchResult"),
    build_union_call("8", "googleMapsCall", arguments={"queries": ["soup"]}),
    build_union_result("8", "googleMapsResult", result=[{"places": [PLACE], "widgetContextToken": "w"}]),
]
