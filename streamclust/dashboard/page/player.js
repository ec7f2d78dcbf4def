// Plays one turn at a time.

import { fetchAudio } from "./api.js";
import { byId } from "./dom.js";

let playing = null;

export async function play(stream, turn) {
  stop();
  if (!turn.playable) return;
  const [audio, wanted] = [byId("player"), { stream, id: turn.id }];
  playing = wanted;
  try {
    const sound = await fetchAudio(stream, turn.id);
    if (playing !== wanted) return;
    audio.src = URL.createObjectURL(sound);
    audio.hidden = false;
    await audio.play();
  } catch (error) {
    if (playing === wanted && error.name !== "AbortError") byId("turn").append(` · not played: ${error.message}`);
  }
}

/** The page lets go of a turn's audio when the daemon does, as after a forget. */
export function stopUnlessIn(view) {
  const kept = view.stream === playing?.stream && view.turns.some(({ id, playable }) => playable && id === playing.id);
  if (playing && !kept) stop();
}

function stop() {
  const audio = byId("player");
  playing = null;
  URL.revokeObjectURL(audio.src);
  audio.removeAttribute("src");
  audio.load();
  audio.hidden = true;
}
