import os

from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.nop import NopAgent


class Survey(NopAgent):
    # Harbor refuses a task that offers these to an agent without them.
    capabilities = AgentCapabilities(mcp_servers=True, skills=True)

    async def run(self, instruction, environment, context):
        result = await environment.exec(os.environ["SURVEY"])
        (self.logs_dir / "survey.txt").write_text(result.stdout)
