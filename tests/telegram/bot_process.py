"""The bot and delivery as the daemon runs them, but with no passes, so that a story decides when Foundry looks."""

import signal
import threading

from foundry_gh.bot.polling import listen
from foundry_gh.engine.context import Engine
from foundry_gh.notify.channels import deliver

stop = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stop.set())
bot = threading.Thread(target=listen, args=(stop, Engine))
bot.start()
engine = Engine()
while bot.is_alive():
    deliver(engine)
    bot.join(0.1)
