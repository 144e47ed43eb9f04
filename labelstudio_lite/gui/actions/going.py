"""Commands that move through images, objects and suggestions."""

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

    def finish() -> None:
        following = session.neighbour(1)  # marking may take this image out of a filtered list
        mark(True)
        if following:
            session.go_to(following)
        else:
            session.say("Marked done. That was the last image.")

    def has_run() -> bool:
        return session.run is not None

    return [
        Command("previous", "Previous image", lambda: step_image(-1), "A", "Go", "chevron-left", repeats=True),
        Command("next", "Next image", lambda: step_image(1), "D", "Go", "chevron-right", repeats=True),
        Command("finish", "Mark done and go on", finish, "F", "Go", "check-circle-outline"),
        Command("done", "Image is done", lambda: mark(not is_done()), "Ctrl+D", "Go", checked=is_done),
        Command(
            "previous-object",
            "Previous object",
            lambda: review.step(-1),
            "Q",
            "Go:objects",
            "skip-previous",
            repeats=True,
        ),
        Command("next-object", "Next object", lambda: review.step(1), "E", "Go:objects", "skip-next", repeats=True),
        Command(
            "accept",
            "Accept suggestion, or close outline",
            review.confirm,
            "Return",
            "Model:review",
            "check",
            canvas_only=True,
        ),
        Command(
            "accept-image",
            "Accept all on this image",
            review.accept_image,
            "Ctrl+Return",
            "Model:review",
            "check-all",
            has_run,
        ),
        Command(
            "accept-all", "Accept all on every image", review.accept_all_images, "", "Model:review", enabled=has_run
        ),
    ]
