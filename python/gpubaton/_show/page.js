// This is the live view as a page of its own, on a WebSocket.
import { Viewer } from "./viewer.js";

const socket = new WebSocket(new URL("pictures", location.href).href.replace(/^http/, "ws"));
socket.binaryType = "arraybuffer";
document.body.style.margin = "0";

const viewer = new Viewer(document.body, "100vh", (message) => {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
});
viewer.canvas.focus();
socket.onopen = () => viewer.start();
socket.onclose = () => viewer.stop();
socket.onmessage = ({ data }) => {
  const bytes = new Uint8Array(data);
  const end = bytes.indexOf("\n".charCodeAt(0));
  const header = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  document.title = header.title ?? document.title;
  viewer.receive(header, bytes.subarray(end + 1));
};
