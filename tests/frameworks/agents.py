"""The scenario's agent in each framework. The caller skips its test if the framework is not installed."""

from tests.frameworks import scenario


def build_langchain_agent(base_url):
    from langchain.agents import create_agent
    from langchain_core.tools import StructuredTool, ToolException
    from langchain_openai import ChatOpenAI

    book_ferry = StructuredTool.from_function(scenario.build_booking_tool(ToolException), handle_tool_error=True)
    model = ChatOpenAI(model=scenario.MODEL, base_url=base_url, api_key=scenario.API_KEY, use_responses_api=False)
    tools = [scenario.list_ferries, scenario.get_fare, book_ferry]
    return create_agent(model, tools, system_prompt=scenario.INSTRUCTIONS)


def build_pydantic_agent(base_url, **options):
    from pydantic_ai import Agent, ModelRetry
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel(scenario.MODEL, provider=OpenAIProvider(base_url=base_url, api_key=scenario.API_KEY))
    tools = [scenario.list_ferries, scenario.get_fare, scenario.build_booking_tool(ModelRetry)]
    return Agent(model, instructions=scenario.INSTRUCTIONS, tools=tools, **options)
