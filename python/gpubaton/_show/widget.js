// This is the live view as a notebook's widget. It follows viewer.js in one module.

export default () => {
  // The kernel may send a picture before the cell has a view, and may be too busy to send it again.
  let lastPicture;
  let viewCount = 0;
  return {
    initialize({ model }) {
      model.on("msg:custom", (header, buffers) => {
        if (header.type === "picture") lastPicture = [header, buffers];
      });
    },
    render({ model, el }) {
      const viewer = new Viewer(el, "240px", (message) => model.send(message));
      const receive = (header, [bytes]) => {
        viewer.root.style.height = `${Math.min(header.height, 0.6 * screen.height)}px`;
        viewer.receive(header, bytes);
      };
      model.on("msg:custom", receive);
      viewCount++;
      model.send({ type: "join" });
      viewer.start();
      if (lastPicture) receive(...lastPicture);
      return () => {
        model.off("msg:custom", receive);
        if (--viewCount === 0) model.send({ type: "leave" });
      };
    },
  };
};
