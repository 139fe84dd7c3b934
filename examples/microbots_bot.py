"""A Microbots bot adds a line to NOTES.md in this folder, with a scripted model so that it needs no key."""

import os

from microbots import WritingBot
from microbots.llm.llm import LLMAskResponse

from sandboxctl.adapters.microbots import SandboxctlEnvironment


class ScriptedModel:
    def ask(self, message: str) -> LLMAskResponse:
        if message == "Sign NOTES.md":
            return LLMAskResponse(task_done=False, command="echo written by $(id -un) | tee -a NOTES.md")
        return LLMAskResponse(task_done=True, thoughts=message)


os.environ["LOCAL_MODEL_PORT"] = "1"  # the bot wants one, and the script never uses it
folder = os.getcwd()
environment = SandboxctlEnvironment(folder, writable=True, image="ubuntu:24.04", network="none")
bot = WritingBot("ollama-local/scripted", folder, environment=environment)
bot.llm = ScriptedModel()
print(bot.run("Sign NOTES.md").result, end="")
environment.stop()
