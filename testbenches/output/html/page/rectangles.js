// A chart type for the timeline. A point is a rectangle from (x, y) to (right, bottom).

function rectanglesController() {
  class Rectangles extends Chart.DatasetController {
    update(mode) {
      const bars = this.getMeta().data;
      this.updateElements(bars, 0, bars.length, mode);
    }

    updateElements(bars, start, number, mode) {
      const {xScale, yScale} = this.getMeta();
      for (let index = start; index < start + number; ++index) {
        const point = this.getDataset().data[index];
        const [top, bottom] = [point.y, point.bottom].map((y) => yScale.getPixelForValue(y));
        const base = xScale.getPixelForValue(point.x);
        // A short call in a long run must still show.
        const x = Math.max(xScale.getPixelForValue(point.right), base + 1);
        const options = {
          ...this.resolveDataElementOptions(index, mode),
          borderWidth: point.isOutlined && x - base > 4 ? {right: 1} : 0
        };
        const shape = {horizontal: true, base, x, y: (top + bottom) / 2, height: bottom - top};
        this.updateElement(
            bars[index], index, {...shape, options, borderSkipped: {}, inflateAmount: 0}, mode);
      }
    }
  }
  return Object.assign(Rectangles, {id: 'rectangles', defaults: {dataElementType: 'bar', clip: 0}});
}
