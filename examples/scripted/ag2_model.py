"""A reply function for classic AutoGen that says "Noted.", so that examples run offline."""


class ScriptedModel:
    last_prompt = ""

    def add_to_agent(self, agent):
        def reply(recipient, messages, sender, config):
            self.last_prompt = "\n".join(message["content"] for message in messages)
            return True, "Noted."

        agent.register_reply(lambda sender: True, reply)
