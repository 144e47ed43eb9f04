"""Commands that move through images, objects and suggestions."""

from functools import partial

from labelstudio_lite.gui.commands import Command
from labelstudio_lite.gui.session import Session
from labelstudio_lite.workflows.project import plans


def commands(session: Session) -> list[Command]:
    review = session.review

    def step_image(step: int) -> None:
        if name := session.neighbour(step):
            session.go_to(name)
        else:
            session.say(f"This is the {'last' if step > 0 else 'first'} image")

    def is_done() -> bool:
        return bool(session.status and session.status.done)

    def mark(done: bool) -> None:
        if session.image:
            session.submit(session.tool.confirm())
            session.apply(plans.mark(session.project, session.image, done=done))
            if done:
                review.tell_of_undecided()

    def finish() -> None:
        following = session.neighbour(1)  # marking may take this image out of a filtered list
        mark(True)
        review.leave()
        if following:
            session.go_to(following)
        else:
            session.say("Marked done. That was the last image.")

    def has_run() -> bool:
        return session.run is not None

    image, objects = partial(Command, menu="Go"), partial(Command, menu="Go:objects", repeats=True)
    accept = partial(Command, menu="Model:review")
    return [
        image("previous", "Previous image", lambda: step_image(-1), "A", icon="chevron-left", repeats=True),
        image("next", "Next image", lambda: step_image(1), "D", icon="chevron-right", repeats=True),
        image("finish", "Mark done and go on", finish, "F", icon="check-circle-outline"),
        image("done", "Image is done", lambda: mark(not is_done()), "Ctrl+D", checked=is_done),
        objects("previous-object", "Previous object", lambda: review.step(-1), "Q", icon="skip-previous"),
        objects("next-object", "Next object", lambda: review.step(1), "E", icon="skip-next"),
        accept("accept", "Accept suggestion, or close outline", review.confirm, "Return", canvas_only=True),
        accept("accept-image", "Accept all on this image", review.accept_image, "Ctrl+Return", enabled=has_run),
        accept("accept-all", "Accept all on every image", review.accept_all_images, enabled=has_run),
    ]
