"""The keys of each object in the union, including Turnview's extensions."""

from transcripts.content.serialization.object_schema import (
    ANY,
    BOOLEAN,
    IDENTIFIER,
    INTEGER,
    LIST,
    OBJECT,
    STRING,
    ObjectSchema,
)

ESCAPED_BLOCK = "turnviewUnknown"
"""The key that wraps an unknown block that would otherwise parse as a known one."""

ESCAPED_KIND = "turnviewKind"
"""The key for a tool or annotation kind that cannot be encoded as a member key."""

CONTENT = ObjectSchema(
    text=OBJECT,
    image=OBJECT,
    audio=OBJECT,
    video=OBJECT,
    document=OBJECT,
    thought=OBJECT,
    toolCall=OBJECT,
    toolResult=OBJECT,
)
TEXT = ObjectSchema(text=STRING, annotations=LIST, signature=STRING)
MEDIA = ObjectSchema(
    mimeType=IDENTIFIER,
    mimeTypeString=STRING,
    data=STRING,
    uri=STRING,
    name=STRING,
    resolution=IDENTIFIER,
    sampleRate=INTEGER,
    channels=INTEGER,
    annotations=LIST,
    signature=STRING,
)
THOUGHT = ObjectSchema(signature=STRING, summary=LIST)
ANNOTATION = ObjectSchema(startIndex=INTEGER, endIndex=INTEGER, turnviewKind=STRING)
CALL = ObjectSchema(id=IDENTIFIER, signature=STRING, childId=STRING, turnviewKind=STRING)
CALL_MEMBER = ObjectSchema(name=STRING, serverName=STRING, arguments=ANY)
RESULT = ObjectSchema(callId=IDENTIFIER, signature=STRING, turnviewKind=STRING)
RESULT_MEMBER = ObjectSchema(
    name=STRING,
    serverName=STRING,
    isError=BOOLEAN,
    stringResult=STRING,
    structResult=ANY,
    result=ANY,
    contentList=OBJECT,
)
