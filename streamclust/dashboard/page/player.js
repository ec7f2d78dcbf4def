// Plays turns, one after another. The one audio element goes to whichever part of the page asked.

import { explained, fetchAudio } from "./api.js";
import { byId, html } from "./dom.js";

const audio = byId("player");
const failure = html("span", { class: "error", role: "alert" });
let playing = null;

/** `onTurn` is told of each turn as it begins, and gets null at the end. */
export async function play(host, [turn, ...rest], onTurn = () => {}) {
  stop();
  if (!turn) return;
  const wanted = (playing = { host, turn, onTurn });
  onTurn(turn);
  try {
    const sound = await fetchAudio(turn.stream, turn.id);
    if (playing !== wanted) return;
    if (audio.parentElement !== host) host.append(audio);
    audio.src = URL.createObjectURL(sound);
    audio.hidden = false;
    audio.onended = () => (rest.length ? play(host, rest, onTurn) : onTurn(null));
    await audio.play();
  } catch (error) {
    if (playing !== wanted || error.name === "AbortError") return;
    failure.textContent = `Not played: ${error.name === "NotAllowedError" ? "press play" : explained(error)}`;
    host.append(failure);
  }
}

/** The page lets go of a turn's audio when the daemon does, as after a forget. */
export function stopUnlessIn(host, turns) {
  if (playing?.host === host && !turns.some(({ id, playable }) => playable && id === playing.turn.id)) stop();
}

export function stop() {
  if (!playing) return;
  playing.onTurn(null);
  playing = null;
  failure.remove();
  URL.revokeObjectURL(audio.src);
  audio.removeAttribute("src");
  audio.load();
  audio.hidden = true;
}
