import os
import tempfile
from pathlib import Path

from terminal_bench.agents.base_agent import AgentResult, BaseAgent


class Survey(BaseAgent):
    @staticmethod
    def name():
        return "survey"

    def perform_task(self, instruction, session, logging_dir=None):
        with tempfile.TemporaryDirectory() as folder:
            script = Path(folder, "survey.sh")
            script.write_text(os.environ["SURVEY"])
            session.copy_to_container(script, container_dir="/tmp")
        session.send_keys(["bash /tmp/survey.sh > /dev/shm/survey.txt", "Enter"], block=True)
        (logging_dir / "survey.txt").write_bytes(session.container.exec_run("cat /dev/shm/survey.txt").output)
        return AgentResult()
