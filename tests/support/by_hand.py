"""A clock and a connection that a test moves by hand, for rules that take seconds or minutes to show."""


class HandClock:
    now_s = 1000.0

    def __call__(self):
        return self.now_s


class RecordingConnection:
    def __init__(self):
        self.sent, self.topics = [], set()
        self.unsubscribe = self.topics.discard

    def publish(self, _topic, payload):
        self.sent.append(payload)
        return 0, len(self.sent)

    def subscribe(self, topic):
        self.topics.add(topic)
        return True

    def room_bytes(self, _topic):
        return 2**20
