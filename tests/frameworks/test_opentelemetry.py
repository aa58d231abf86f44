"""The scenario under real instrumentations, through the SDK's console and OTLP exporters."""

import asyncio
import io
import json
from contextlib import contextmanager

import openai
import pytest

from tests.formats.uploads import get_block_texts, parse_single_transcript
from tests.frameworks import scenario
from tests.frameworks.agents import build_pydantic_agent
from transcripts.models import Transcript
from transcripts.storage.loader import load_transcript

sdk_trace = pytest.importorskip("opentelemetry.sdk.trace")
trace_export = pytest.importorskip("opentelemetry.sdk.trace.export")
sdk_logs = pytest.importorskip("opentelemetry.sdk._logs")
log_export = pytest.importorskip("opentelemetry.sdk._logs.export")

CONTENT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
OPENTELEMETRY, OPENINFERENCE = "opentelemetry.instrumentation.genai.openai", "openinference.instrumentation.openai"
INSTRUMENTATIONS = {
    "attributes": (OPENTELEMETRY, {CONTENT_VARIABLE: "SPAN_ONLY"}),
    "details event": (OPENTELEMETRY, {CONTENT_VARIABLE: "EVENT_ONLY"}),
    "openllmetry": ("opentelemetry.instrumentation.openai", {}),
    "openinference": (OPENINFERENCE, {}),
}
TOOLS = {
    tool.__name__: tool for tool in (scenario.list_ferries, scenario.get_fare, scenario.build_booking_tool(ValueError))
}


@contextmanager
def create_providers(span_exporter, log_exporter):
    providers = {"tracer_provider": sdk_trace.TracerProvider(), "logger_provider": sdk_logs.LoggerProvider()}
    providers["tracer_provider"].add_span_processor(trace_export.SimpleSpanProcessor(span_exporter))
    providers["logger_provider"].add_log_record_processor(log_export.SimpleLogRecordProcessor(log_exporter))
    yield providers
    for provider in providers.values():
        provider.shutdown()


def run_tool(tracer, call):
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.id": call.id}
    try:
        with tracer.start_as_current_span(f"execute_tool {call.function.name}", attributes=attributes):
            return json.dumps(TOOLS[call.function.name](**json.loads(call.function.arguments)))
    except ValueError as error:
        return str(error)


def run_agent(base_url, tracer):
    messages = [{"role": "system", "content": scenario.INSTRUCTIONS}, {"role": "user", "content": scenario.PROMPT}]
    with openai.OpenAI(base_url=base_url, api_key=scenario.API_KEY) as client, tracer.start_as_current_span("run"):
        for _ in scenario.CALLS_BY_STEP:
            message = client.chat.completions.create(model=scenario.MODEL, messages=messages).choices[0].message
            messages.append(message.model_dump(exclude_none=True))
            for call in message.tool_calls or ():
                messages.append({"role": "tool", "tool_call_id": call.id, "content": run_tool(tracer, call)})


@pytest.fixture
def run_instrumented(base_url, monkeypatch):
    def run_instrumented(module_name, environment, span_exporter, log_exporter):
        instrumentor = pytest.importorskip(module_name).OpenAIInstrumentor()
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        with create_providers(span_exporter, log_exporter) as providers:
            instrumentor.instrument(**providers)
            try:
                run_agent(base_url, providers["tracer_provider"].get_tracer("agent"))
            finally:
                instrumentor.uninstrument()

    return run_instrumented


def create_console_exporters(output):
    return trace_export.ConsoleSpanExporter(out=output), log_export.ConsoleLogRecordExporter(out=output)


def assert_scenario_counts(transcript):
    """Some instrumentations record neither reasoning nor cached tokens, so only the totals are compared."""
    assert scenario.count_transcript(transcript) | {"tokens": None} == scenario.EXPECTED_COUNTS | {"tokens": None}
    assert (transcript.usage.input, transcript.usage.total, transcript.warnings) == (1000, 1120, [])
    texts = get_block_texts(transcript)
    assert (texts[:2], texts[-1], len(texts)) == ([scenario.INSTRUCTIONS, scenario.PROMPT], scenario.ANSWER, 11)


@pytest.mark.parametrize("name", INSTRUMENTATIONS)
def test_console_output_has_the_counts_of_the_scenario(run_instrumented, name):
    run_instrumented(*INSTRUMENTATIONS[name], *create_console_exporters(output := io.StringIO()))
    assert_scenario_counts(parse_single_transcript(output.getvalue()))


@pytest.mark.parametrize("name", ["details event", "openinference"])
def test_the_otlp_exporters_give_one_transcript(run_instrumented, live_server, name):
    package = "opentelemetry.exporter.otlp.proto.http"
    options = {"compression": pytest.importorskip(package).Compression.Gzip}
    spans = pytest.importorskip(f"{package}.trace_exporter").OTLPSpanExporter(f"{live_server.url}/v1/traces", **options)
    logs = pytest.importorskip(f"{package}._log_exporter").OTLPLogExporter(f"{live_server.url}/v1/logs")
    run_instrumented(*INSTRUMENTATIONS[name], spans, logs)
    assert_scenario_counts(load_transcript(Transcript.objects.get()))


def test_the_default_settings_give_a_warning_that_names_the_variable(run_instrumented):
    run_instrumented(OPENTELEMETRY, {}, *create_console_exporters(output := io.StringIO()))
    transcript = parse_single_transcript(output.getvalue())
    assert CONTENT_VARIABLE in transcript.warnings[0].message
    assert (len(transcript.exchanges), transcript.usage.total) == (4, 1120)
    assert [block.kind for block in transcript.blocks].count("toolCall") == 4


def test_pydantic_ai_spans_have_the_counts_of_the_scenario(base_url):
    settings_class = pytest.importorskip("pydantic_ai").InstrumentationSettings

    async def run_pydantic_agent(provider):
        agent = build_pydantic_agent(base_url)
        agent.instrument = settings_class(tracer_provider=provider)
        async with agent:
            await agent.run(scenario.PROMPT)

    with create_providers(*create_console_exporters(output := io.StringIO())) as providers:
        asyncio.run(run_pydantic_agent(providers["tracer_provider"]))
    assert scenario.count_transcript(parse_single_transcript(output.getvalue())) == scenario.EXPECTED_COUNTS
