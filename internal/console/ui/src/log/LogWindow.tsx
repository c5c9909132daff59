import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** log.css gives a row this height. */
const rowHeight = 20;
const spareRows = 10;
const rowCharacters = 1000;

interface Props {
  lines: string[];
  pattern?: RegExp;
  following: boolean;
  /** The user has scrolled up while following. */
  onLeaveEnd: () => void;
  onOpen: (line: string) => void;
}

/** Draws only the rows that are in view. */
export function LogWindow({ lines, pattern, following, onLeaveEnd, onOpen }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const end = useRef(0);
  const [top, setTop] = useState(0);
  const rows = Math.ceil(screen.height / rowHeight) + 2 * spareRows;
  const first = Math.max(Math.min(following ? lines.length : Math.floor(top / rowHeight) - spareRows, lines.length - rows), 0);

  // Lines can come between a scroll and its event, so both look whether the user has moved.
  const hasLeftEnd = ({ scrollTop, scrollHeight, clientHeight }: HTMLElement) =>
    scrollTop < Math.min(end.current, scrollHeight - clientHeight) - 2;

  useLayoutEffect(() => {
    const element = box.current;
    if (!element || !following) end.current = 0;
    else if (hasLeftEnd(element)) onLeaveEnd();
    else {
      element.scrollTop = element.scrollHeight;
      end.current = element.scrollTop;
    }
  }, [lines, following]);

  function scrolled({ currentTarget: element }: { currentTarget: HTMLElement }) {
    setTop(element.scrollTop);
    if (following && hasLeftEnd(element)) onLeaveEnd();
  }

  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: The keyboard scrolls it.
    <div ref={box} class="log" role="log" aria-label="Log" aria-live="off" tabIndex={0} onScroll={scrolled}>
      <div style={{ height: `${lines.length * rowHeight}px`, paddingTop: `${first * rowHeight}px` }}>
        {lines.slice(first, first + rows).map((line, index) => (
          <Row key={first + index} line={line} pattern={pattern} onOpen={onOpen} />
        ))}
      </div>
    </div>
  );
}

function Row({ line, pattern, onOpen }: { line: string } & Pick<Props, "pattern" | "onOpen">) {
  const [stamp = "", day, time] = line.match(/^(\S{10})T(\S{12})\S* (?:\[INFO\] )?/) ?? [];
  const text = line.slice(stamp.length, rowCharacters);
  return (
    <div class={text.startsWith('{"exception":') ? "bad-text" : ""}>
      <button type="button" title="Show the whole line" onClick={() => onOpen(line)}>
        {day} {time}
      </button>
      {pattern ? text.split(pattern).map((part, index) => (index % 2 ? <mark key={index}>{part}</mark> : part)) : text}
      {line.length > rowCharacters && "…"}
    </div>
  );
}
